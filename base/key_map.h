/* A fixed-capacity hash map in an arena. Its keys are already hashes (from secret_hash()), and are
 * never 0. It is much cheaper to create than a GHashTable, for code that needs one for each of many
 * small groups. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct key_map {
    struct key_slot {
        uint64_t key;
        void *value;
    } * slots;
    size_t mask;
};

/* The caller must not add more than `capacity` keys. */
struct key_map key_map_new(struct arena *arena, size_t capacity);

/* NULL if the key is absent, which 0 always is. */
void *key_map_get(const struct key_map *map, uint64_t key);

/* Adds the key if it is new, with a NULL value, and returns the address of its value. */
void **key_map_slot(struct key_map *map, uint64_t key);

/* Sets the key's value unless it already has one. Returns the value that is now stored. */
void *key_map_add(struct key_map *map, uint64_t key, void *value);

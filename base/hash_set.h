/* A set of 64-bit hashes, which can also count how often each was added. It stores nothing else, so
 * it takes a fraction of a GHashTable's memory. Two things with one hash are one to it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum hash_set_kind {
    HASH_SET_PLAIN,    /* a large one lives in a memory-mapped temporary file, not on the heap */
    HASH_SET_COUNTING, /* always on the heap, so the caller bounds its size */
};

struct hash_set {
    enum hash_set_kind kind;
    size_t count;    /* of different hashes */
    size_t capacity; /* a power of two */
    uint8_t *slots;
    bool is_mapped;
};

void hash_set_init(struct hash_set *set, enum hash_set_kind kind);
void hash_set_clear(struct hash_set *set);

/* Keeps the memory. */
void hash_set_remove_all(struct hash_set *set);

/* True if the hash is new. */
bool hash_set_add(struct hash_set *set, uint64_t hash);
bool hash_set_has(const struct hash_set *set, uint64_t hash);

/* Raises the hash's count to at least `floor`, adds one, and returns the result. */
uint32_t hash_set_increment(struct hash_set *set, uint64_t hash, uint32_t floor);

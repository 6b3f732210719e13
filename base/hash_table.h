/* Hash tables for untrusted keys. The hash function is keyed with a random secret per process, so
 * an attacker cannot prepare collisions. Never store such a hash, or let it decide the order of
 * output. */
#pragma once

#include <glib.h>
#include <stdint.h>

uint64_t secret_hash(const void *bytes, size_t size);

/* A table keyed by C strings. Either destructor may be NULL. */
GHashTable *string_map_new(GDestroyNotify free_key, GDestroyNotify free_value);

/* The keys of a string map in strcmp order. The caller frees the array, which borrows the keys. */
GPtrArray *string_map_sorted_keys(GHashTable *table);

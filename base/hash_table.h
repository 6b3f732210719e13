/* Hash tables for keys that agents choose. The hash has a secret that is new in every process, so
 * nobody can prepare collisions. Never store such a hash, or let it decide the order of output. */
#pragma once

#include <glib.h>
#include <stdint.h>

uint64_t secret_hash(const void *bytes, size_t size);

/* A table keyed by C strings. Either destructor may be NULL. */
GHashTable *string_map_new(GDestroyNotify free_key, GDestroyNotify free_value);

/* The keys of such a table in strcmp order. The array is the caller's; the keys stay the table's.
 */
GPtrArray *string_map_sorted_keys(GHashTable *table);

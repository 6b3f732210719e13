#include "base/hash_table.h"

#include "base/order.h"
#include "base/random.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static uint8_t secret[XXH3_SECRET_DEFAULT_SIZE];

__attribute__((constructor)) static void choose_secret(void)
{
    random_fill(secret, sizeof secret);
}

uint64_t secret_hash(const void *bytes, size_t size)
{
    return XXH3_64bits_withSecret(bytes, size, secret, sizeof secret);
}

static guint hash_string(gconstpointer text)
{
    return (guint)secret_hash(text, strlen(text));
}

GHashTable *string_map_new(GDestroyNotify free_key, GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_string, g_str_equal, free_key, free_value);
}

GPtrArray *string_map_sorted_keys(GHashTable *table)
{
    GPtrArray *keys = g_ptr_array_sized_new(g_hash_table_size(table));
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, table);
    for (gpointer key = NULL; g_hash_table_iter_next(&entries, &key, NULL);)
        g_ptr_array_add(keys, key);
    g_ptr_array_sort(keys, compare_strings);
    return keys;
}

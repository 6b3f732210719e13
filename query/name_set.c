#include "query/name_set.h"

#include "base/table.h"

#include <string.h>

static void *key_of(const char *first, const char *second)
{
    const uint64_t hashes[] = { secret_hash(first, strlen(first)),
                                second ? secret_hash(second, strlen(second)) : 0 };
    return GSIZE_TO_POINTER(secret_hash(hashes, sizeof hashes));
}

GHashTable *name_set_new(void)
{
    return g_hash_table_new(NULL, NULL);
}

bool name_set_add(GHashTable *set, const char *first, const char *second)
{
    return g_hash_table_add(set, key_of(first, second));
}

bool name_set_has(GHashTable *set, const char *first, const char *second)
{
    return g_hash_table_size(set) > 0 && g_hash_table_contains(set, key_of(first, second));
}

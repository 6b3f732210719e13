#include "base/name_set.h"

#include "base/hash_set.h"
#include "base/hash_table.h"

struct name_set {
    struct hash_set hashes;
};

struct name_set *name_set_new(void)
{
    struct name_set *set = g_new(struct name_set, 1);
    hash_set_init(&set->hashes, HASH_SET_PLAIN);
    return set;
}

void name_set_free(struct name_set *set)
{
    if (set)
        hash_set_clear(&set->hashes);
    g_free(set);
}

static uint64_t hash_of(const char *first, const char *second)
{
    const uint64_t hashes[] = { secret_hash(first, strlen(first)),
                                second ? secret_hash(second, strlen(second)) : 0 };
    return secret_hash(hashes, sizeof hashes);
}

bool name_set_add(struct name_set *set, const char *first, const char *second)
{
    return hash_set_add(&set->hashes, hash_of(first, second));
}

bool name_set_has(const struct name_set *set, const char *first, const char *second)
{
    return set->hashes.count > 0 && hash_set_has(&set->hashes, hash_of(first, second));
}

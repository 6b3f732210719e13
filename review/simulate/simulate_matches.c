#include "review/simulate/simulate_matches.h"

#include "base/hash_table.h"

enum {
    CACHE_MAX_BYTES = 16 << 20,
    FEW_TESTS = 96,   /* grants and patterns: matching so many costs less than remembering */
    ENTRY_BYTES = 64, /* what the table and the allocator add, roughly */
};

static guint hash_key(gconstpointer data)
{
    const GString *key = data;
    return (guint)secret_hash(key->str, key->len);
}

static gboolean keys_equal(gconstpointer left, gconstpointer right)
{
    return g_string_equal(left, right);
}

static void free_key(gpointer key)
{
    g_string_free(key, true);
}

void match_cache_clear(struct match_cache *cache)
{
    g_clear_pointer(&cache->lists, g_hash_table_unref);
    g_clear_pointer(&cache->key, free_key);
    cache->bytes = 0;
}

static void write_key(GString *key, const struct template *of, const struct event *request,
                      enum effect effect)
{
    static const enum field_id texts[] = { FIELD_OPERATION, FIELD_RESOURCE, FIELD_RECIPIENT };
    const uintptr_t address = (uintptr_t)of;
    g_string_truncate(key, 0);
    g_string_append_len(key, (const char *)&address, sizeof address);
    g_string_append_c(key, (char)effect);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (event_has(request, texts[i]))
            g_string_append(key, event_text(request, texts[i]));
        g_string_append_c(key, '\0');
    }
}

/* Fills `cache->found`, and returns its length with the end. */
static size_t match_all(struct match_cache *cache, const struct template *of,
                        const struct request *parts)
{
    size_t count = 0;
    for (uint32_t i = 0; i < of->grant_count; i++) {
        cache->found[count] = (struct grant_match){ i, grant_covers(&of->grants[i], parts) };
        count += cache->found[count].match != MATCH_NO;
    }
    cache->found[count] = (struct grant_match){ .match = MATCH_NO };
    return count + 1;
}

static bool is_small(const struct template *of)
{
    size_t tests = of->grant_count;
    for (size_t i = 0; i < of->grant_count && tests <= FEW_TESTS; i++)
        tests += of->grants[i].resources.count + of->grants[i].recipients.count;
    return tests <= FEW_TESTS;
}

const struct grant_match *match_cache_find(struct match_cache *cache, const struct template *of,
                                           const struct event *request, const struct request *parts)
{
    if (is_small(of)) {
        match_all(cache, of, parts);
        return cache->found;
    }
    if (!cache->lists || cache->bytes > CACHE_MAX_BYTES) {
        match_cache_clear(cache);
        cache->lists = g_hash_table_new_full(hash_key, keys_equal, free_key, g_free);
        cache->key = g_string_new(NULL);
    }
    write_key(cache->key, of, request, parts->effect);
    struct grant_match *list = g_hash_table_lookup(cache->lists, cache->key);
    if (list)
        return list;

    const size_t count = match_all(cache, of, parts);
    list = g_memdup2(cache->found, count * sizeof *list);
    GString *key = g_string_new_len(cache->key->str, (gssize)cache->key->len);
    g_hash_table_insert(cache->lists, key, list);
    cache->bytes += ENTRY_BYTES + key->allocated_len + count * sizeof *list;
    return list;
}

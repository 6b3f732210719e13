#include "review/simulate_matches.h"

#include "base/table.h"

enum {
    CACHE_MAX_BYTES = 16 << 20,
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

static void write_key(GString *key, const struct template *of, const struct event *request)
{
    static const enum field_id texts[] = { FIELD_OPERATION, FIELD_RESOURCE, FIELD_RECIPIENT };
    const uintptr_t address = (uintptr_t)of;
    g_string_truncate(key, 0);
    g_string_append_len(key, (const char *)&address, sizeof address);
    g_string_append_c(key, (char)event_number(request, FIELD_EFFECT));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (event_has(request, texts[i]))
            g_string_append(key, event_text(request, texts[i]));
        g_string_append_c(key, '\0');
    }
}

const struct grant_match *match_cache_find(struct match_cache *cache, const struct template *of,
                                           const struct event *request)
{
    if (!cache->lists || cache->bytes > CACHE_MAX_BYTES) {
        match_cache_clear(cache);
        cache->lists = g_hash_table_new_full(hash_key, keys_equal, free_key, g_free);
        cache->key = g_string_new(NULL);
    }
    write_key(cache->key, of, request);
    struct grant_match *list = g_hash_table_lookup(cache->lists, cache->key);
    if (list)
        return list;

    const struct request parts = request_of(request);
    struct grant_match found[TEMPLATE_LIST_MAX + 1];
    size_t count = 0;
    for (uint32_t i = 0; i < of->grant_count; i++) {
        found[count] = (struct grant_match){ i, grant_covers(&of->grants[i], &parts) };
        count += found[count].match != MATCH_NO;
    }
    found[count++] = (struct grant_match){ .match = MATCH_NO };
    list = g_memdup2(found, count * sizeof *list);
    GString *key = g_string_new_len(cache->key->str, (gssize)cache->key->len);
    g_hash_table_insert(cache->lists, key, list);
    cache->bytes += ENTRY_BYTES + key->allocated_len + count * sizeof *list;
    return list;
}

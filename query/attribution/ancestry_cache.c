/* The cache keeps each record's result, and drops the traces themselves. So large interleaved
 * traces cost one pass for each window of the log, even if they do not fit in memory together. */
#include "query/attribution/ancestry_cache.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "store/trace_load.h"

#include <stdlib.h>

enum {
    BUDGET_BYTES = 32 << 20,
    ENTRY_BYTES = 32, /* a table's slot, roughly */
    RECENT_MAX = 8,
    WINDOW_RECORDS = 1 << 17,
    TRACES_AHEAD_MIN = 16,
    TRACES_AHEAD_MAX = 4096,
};

struct entry {
    uint64_t index;
    const struct ancestry *ancestry;
};

struct cached_trace {
    const struct entry *entries; /* in log order */
    size_t count;
    uint64_t first_left_out;
    const struct ancestry *rest; /* for the records left out of an oversized trace */
};

struct ancestry_cache {
    struct record_source *source;
    const struct selection *expected;
    struct arena arena;
    GHashTable *traces; /* struct cached_trace, by id */
    GHashTable *texts;
    size_t bytes;
    size_t ahead;        /* how many traces the last miss read */
    uint64_t read_up_to; /* the last record that it looked at */
};

struct ancestry_cache *ancestry_cache_new(struct record_source *source)
{
    const struct ancestry_cache cache = {
        .source = source,
        .traces = string_map_new(NULL, NULL),
        .texts = string_map_new(NULL, NULL),
    };
    return g_memdup2(&cache, sizeof cache);
}

void ancestry_cache_free(struct ancestry_cache *cache)
{
    g_hash_table_unref(cache->traces);
    g_hash_table_unref(cache->texts);
    arena_clear(&cache->arena);
    g_free(cache);
}

const struct selection *ancestry_cache_expect(struct ancestry_cache *cache,
                                              const struct selection *selection)
{
    const struct selection *before = cache->expected;
    cache->expected = selection;
    return before;
}

static void trim(struct ancestry_cache *cache)
{
    if (cache->bytes <= BUDGET_BYTES)
        return;
    g_hash_table_remove_all(cache->traces);
    g_hash_table_remove_all(cache->texts);
    arena_reset(&cache->arena);
    cache->bytes = 0;
}

static const struct ancestry *look_up(const struct ancestry_cache *cache,
                                      const struct event *record)
{
    const struct cached_trace *trace =
        g_hash_table_lookup(cache->traces, event_text(record, FIELD_TRACE_ID));
    if (!trace)
        return NULL;
    const uint64_t index = event_index(record);
    const struct entry *own =
        bsearch(&index, trace->entries, trace->count, sizeof *own, compare_uint64);
    if (own)
        return own->ancestry;
    return index >= trace->first_left_out ? trace->rest : NULL;
}

static const char *keep_text(struct ancestry_cache *cache, const char *text)
{
    char *kept = text ? g_hash_table_lookup(cache->texts, text) : NULL;
    if (kept || !text)
        return kept;
    cache->bytes += ENTRY_BYTES + strlen(text);
    kept = arena_strdup(&cache->arena, text);
    g_hash_table_add(cache->texts, kept);
    return kept;
}

static const struct ancestry *keep_ancestry(struct ancestry_cache *cache,
                                            const struct ancestry *ancestry)
{
    struct ancestry *kept = arena_new(&cache->arena, struct ancestry, 1);
    cache->bytes += sizeof *kept;
    *kept = *ancestry;
    for (enum trace_name name = 0; name < NAME_COUNT; name++)
        kept->names[name] = keep_text(cache, kept->names[name]);
    kept->agent = keep_text(cache, kept->agent);
    kept->operation = keep_text(cache, kept->operation);
    kept->request = keep_text(cache, kept->request);
    kept->tool_span = keep_text(cache, kept->tool_span);
    kept->recipient = keep_text(cache, kept->recipient);
    return kept;
}

struct miss {
    struct ancestry_cache *cache;
    uint64_t index;
    GHashTable *traces;

    /* State for the trace being resolved. Most of its records have the same ancestry as a recent
     * one. */
    GArray *entries;
    uint64_t first_left_out;
    struct {
        struct ancestry given;
        const struct ancestry *kept;
    } recent[RECENT_MAX];
    size_t recent_count;
};

/* Strings are compared by address, which is enough to find most repeats. */
static bool are_same(const struct ancestry *left, const struct ancestry *right)
{
    return memcmp(left->names, right->names, sizeof left->names) == 0 &&
           left->agent == right->agent && left->tool_span == right->tool_span &&
           left->operation == right->operation && left->request == right->request &&
           left->recipient == right->recipient && left->declared_effect == right->declared_effect &&
           left->kind == right->kind && left->fault == right->fault &&
           left->matches_request == right->matches_request;
}

static const struct ancestry *share_ancestry(struct miss *miss, const struct ancestry *ancestry)
{
    for (size_t i = 0; i < MIN(miss->recent_count, RECENT_MAX); i++)
        if (are_same(&miss->recent[i].given, ancestry))
            return miss->recent[i].kept;
    const size_t place = miss->recent_count++ % RECENT_MAX;
    miss->recent[place].given = *ancestry;
    return miss->recent[place].kept = keep_ancestry(miss->cache, ancestry);
}

/* The few spans that an oversized trace keeps past its limit always get an entry, or look_up()
 * would treat them as left out. */
static void add_entry(uint64_t index, const struct ancestry *ancestry,
                      uint64_t final_by G_GNUC_UNUSED, void *context)
{
    struct miss *miss = context;
    const bool is_near = index >= miss->index && index - miss->index < WINDOW_RECORDS;
    if (!is_near && index < miss->first_left_out && miss->cache->bytes > BUDGET_BYTES)
        return;
    g_array_append_vals(miss->entries, &(struct entry){ index, share_ancestry(miss, ancestry) }, 1);
    miss->cache->bytes += sizeof(struct entry);
}

static void keep_trace(struct trace *trace, void *context)
{
    struct miss *miss = context;
    struct ancestry_cache *cache = miss->cache;
    GArray *entries = g_array_set_size(miss->entries, 0);
    miss->first_left_out = trace_first_left_out(trace);
    miss->recent_count = 0;
    trace_resolve(trace, add_entry, miss);
    if (entries->len == 0)
        return;
    struct entry *copy = arena_new(&cache->arena, struct entry, entries->len);
    struct cached_trace *kept = arena_new(&cache->arena, struct cached_trace, 1);
    *kept = (struct cached_trace){ memcpy(copy, entries->data, entries->len * sizeof *copy),
                                   entries->len, miss->first_left_out, NULL };
    if (kept->first_left_out != UINT64_MAX) {
        const struct ancestry rest = trace_ancestry_of_left_out(trace);
        kept->rest = keep_ancestry(cache, &rest);
    }
    cache->bytes += ENTRY_BYTES + sizeof *kept;
    g_hash_table_insert(cache->traces, (char *)keep_text(cache, trace_id(trace)), kept);
}

static void add_id(struct miss *miss, const char *id)
{
    if (!g_hash_table_contains(miss->traces, id))
        g_hash_table_add(miss->traces, g_strdup(id));
}

static bool is_cached(const struct ancestry_cache *cache, const char *id)
{
    return g_hash_table_contains(cache->traces, id);
}

static enum visit add_trace(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct miss *miss = context;
    miss->cache->read_up_to = event_index(record);
    if (event_needs_trace(record) && !look_up(miss->cache, record))
        add_id(miss, event_text(record, FIELD_TRACE_ID));
    return g_hash_table_size(miss->traces) < miss->cache->ahead ? VISIT_NEXT : VISIT_STOP;
}

/* Collects the traces to load. With no expected selection, it reads further ahead each time a miss
 * follows closely on the previous one. */
static bool look_ahead(struct miss *miss, GError **error)
{
    struct ancestry_cache *cache = miss->cache;
    const bool is_sequential = miss->index <= cache->read_up_to + TRACES_AHEAD_MAX;
    cache->ahead = cache->expected ? TRACES_AHEAD_MAX
                                   : CLAMP(is_sequential ? 4 * cache->ahead : 0, TRACES_AHEAD_MIN,
                                           TRACES_AHEAD_MAX);
    g_auto(Selection) everything;
    selection_init(&everything);
    struct selection ahead = cache->expected ? *cache->expected : everything;
    ahead.first = miss->index;
    ahead.end = MIN(ahead.end, miss->index + WINDOW_RECORDS);
    /* Any record that lacks a principal needs its trace, so the id is then all there is to read. */
    struct row_group group;
    const bool needs_all = ahead.lacking & FIELD_BIT(FIELD_PRINCIPAL);
    ahead.fields = needs_all ? FIELD_BIT(FIELD_TRACE_ID) : TRACE_NEED_FIELDS;
    ahead.group = needs_all ? &group : NULL;
    ahead.optional = everything.optional;
    return cache->source->scan(cache->source, &ahead, add_trace, miss, error);
}

/* A scan that selects a few traces by id has said already which will be needed. NULL if not. */
static GHashTable *selected_traces(const struct selection *selection)
{
    for (guint i = 0; selection && i < selection->clauses->len; i++) {
        GHashTable *ids = ((struct clause *)selection->clauses->pdata[i])->texts[FIELD_TRACE_ID];
        if (ids && g_hash_table_size(ids) <= TRACES_AHEAD_MAX)
            return ids;
    }
    return NULL;
}

static void add_uncached(struct miss *miss, GHashTable *ids)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, ids);
    for (gpointer id = NULL; g_hash_table_iter_next(&entries, &id, NULL);)
        if (!is_cached(miss->cache, id))
            add_id(miss, id);
}

/* Reads the trace `id`, unless that is NULL, and the others that are needed from `index` on. */
static bool fill(struct ancestry_cache *cache, uint64_t index, const char *id, GError **error)
{
    trim(cache);
    g_autoptr(GHashTable) traces = string_map_new(g_free, NULL);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
    struct miss miss = { cache, index, traces, .entries = entries };
    if (id)
        add_id(&miss, id);
    GHashTable *selected = selected_traces(cache->expected);
    if (selected && (!id || (g_hash_table_contains(selected, id) && !is_cached(cache, id))))
        add_uncached(&miss, selected);
    else if (!look_ahead(&miss, error))
        return false;
    g_autoptr(GPtrArray) ids = string_map_sorted_keys(traces);
    const struct trace_log log = { record_source_scanner, cache->source, UINT64_MAX };
    return traces_load(log, ids, keep_trace, &miss, error);
}

bool ancestry_cache_prefetch(struct ancestry_cache *cache, GError **error)
{
    const struct selection *expected = cache->expected;
    const bool is_sure =
        selected_traces(expected) || expected->lacking & FIELD_BIT(FIELD_PRINCIPAL);
    return !is_sure || fill(cache, expected->first, NULL, error);
}

const struct ancestry *ancestry_cache_find(struct ancestry_cache *cache, const struct event *record,
                                           GError **error)
{
    const struct ancestry *found = look_up(cache, record);
    if (found)
        return found;
    if (!fill(cache, event_index(record), event_text(record, FIELD_TRACE_ID), error))
        return NULL;
    /* A record that was removed meanwhile is in no trace. */
    static const struct ancestry nothing;
    found = look_up(cache, record);
    return found ? found : &nothing;
}

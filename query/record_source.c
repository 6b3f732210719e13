#include "query/record_source.h"

#include "base/phrase.h"

struct local_source {
    struct record_source source;
    struct snapshot *snapshot;
    struct catalog *catalog;
};

static bool local_scan(struct record_source *source, const struct selection *selection,
                       record_visitor *visit, void *context, GError **error)
{
    const struct local_source *local = (struct local_source *)source;
    return snapshot_scan(local->snapshot, selection, visit, context, error);
}

static struct catalog *catalog_of(struct record_source *source, GError **error)
{
    struct local_source *local = (struct local_source *)source;
    if (!local->catalog)
        local->catalog = catalog_open(local->snapshot, error);
    return local->catalog;
}

static bool local_find(struct record_source *source, enum catalog_section section, const char *name,
                       record_visitor *visit, void *context, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_find(catalog, section, name, visit, context, error);
}

static bool local_start_fields(struct record_source *source, field_set *any, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_start_fields(catalog, any, error);
}

static bool local_trace_use(struct record_source *source, enum trace_use *use, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_trace_use(catalog, use, error);
}

static bool local_unattributed_ranges(struct record_source *source, GArray *ranges, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_unattributed_ranges(catalog, ranges, error);
}

static struct counters *local_counters(struct record_source *source, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog ? catalog_counters(catalog, error) : NULL;
}

static bool local_digest_key(struct record_source *source, struct digest_key *key, GError **error)
{
    const struct local_source *local = (struct local_source *)source;
    return store_digest_key(snapshot_store(local->snapshot), key, error);
}

static void local_release(struct record_source *source)
{
    g_clear_pointer(&((struct local_source *)source)->catalog, catalog_close);
}

static void local_free(struct record_source *source)
{
    local_release(source);
    g_free(source);
}

struct record_source *record_source_from_snapshot(struct snapshot *snapshot)
{
    struct local_source *local = g_new(struct local_source, 1);
    *local = (struct local_source){
        .source = { .scan = local_scan,
                    .find = local_find,
                    .start_fields = local_start_fields,
                    .trace_use = local_trace_use,
                    .unattributed_ranges = local_unattributed_ranges,
                    .counters = local_counters,
                    .digest_key = local_digest_key,
                    .release = local_release,
                    .free = local_free },
        .snapshot = snapshot,
    };
    return &local->source;
}

bool record_source_scanner(void *source, const struct selection *selection, record_visitor *visit,
                           void *context, GError **error)
{
    return ((struct record_source *)source)->scan(source, selection, visit, context, error);
}

void record_source_release(struct record_source *source)
{
    if (source->release)
        source->release(source);
}

void record_source_free(struct record_source *source)
{
    if (source)
        source->free(source);
}

bool record_source_check_memory(const struct record_source *source, size_t bytes, const char *what,
                                GError **error)
{
    return source->memory_limit == 0 || source->memory_reserved + bytes <= source->memory_limit ||
           fail(error, ERROR_FAILED,
                "%s would take more than the %s of memory that one query may use; narrow the "
                "query, or raise query_memory in the server's [limits]",
                what, format_bytes(source->memory_limit).text);
}

bool record_source_reserve_memory(struct record_source *source, size_t bytes, const char *what,
                                  GError **error)
{
    if (!record_source_check_memory(source, bytes, what, error))
        return false;
    source->memory_reserved += bytes;
    return true;
}

#include "query/record_source.h"

struct local_source {
    struct source source;
    struct snapshot *snapshot;
    struct catalog *catalog;
};

static bool local_scan(struct source *source, const struct selection *selection,
                       record_visitor *visit, void *context, GError **error)
{
    const struct local_source *local = (struct local_source *)source;
    return snapshot_scan(local->snapshot, selection, visit, context, error);
}

static struct catalog *catalog_of(struct source *source, GError **error)
{
    struct local_source *local = (struct local_source *)source;
    if (!local->catalog)
        local->catalog = catalog_open(local->snapshot, error);
    return local->catalog;
}

static bool local_find(struct source *source, enum shelf shelf, const char *name,
                       record_visitor *visit, void *context, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_find(catalog, shelf, name, visit, context, error);
}

static bool local_start_fields(struct source *source, field_set *any, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_start_fields(catalog, any, error);
}

static bool local_trace_use(struct source *source, enum trace_use *use, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_trace_use(catalog, use, error);
}

static bool local_unsettled(struct source *source, GArray *ranges, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog && catalog_unsettled(catalog, ranges, error);
}

static struct counters *local_counters(struct source *source, GError **error)
{
    struct catalog *catalog = catalog_of(source, error);
    return catalog ? catalog_counters(catalog, error) : NULL;
}

static bool local_digest_key(struct source *source, struct digest_key *key, GError **error)
{
    const struct local_source *local = (struct local_source *)source;
    return store_digest_key(snapshot_store(local->snapshot), key, error);
}

static void local_free(struct source *source)
{
    struct local_source *local = (struct local_source *)source;
    g_clear_pointer(&local->catalog, catalog_close);
    g_free(local);
}

struct source *source_from_snapshot(struct snapshot *snapshot)
{
    struct local_source *local = g_new(struct local_source, 1);
    *local = (struct local_source){
        .source = { .scan = local_scan,
                    .find = local_find,
                    .start_fields = local_start_fields,
                    .trace_use = local_trace_use,
                    .unsettled = local_unsettled,
                    .counters = local_counters,
                    .digest_key = local_digest_key,
                    .free = local_free },
        .snapshot = snapshot,
    };
    return &local->source;
}

bool source_scanner(void *source, const struct selection *selection, record_visitor *visit,
                    void *context, GError **error)
{
    return ((struct source *)source)->scan(source, selection, visit, context, error);
}

void source_free(struct source *source)
{
    if (source)
        source->free(source);
}

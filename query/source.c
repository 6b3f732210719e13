#include "query/source.h"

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

static bool local_find(struct source *source, enum shelf shelf, const char *name,
                       record_visitor *visit, void *context, GError **error)
{
    struct local_source *local = (struct local_source *)source;
    if (!local->catalog)
        local->catalog = catalog_open(local->snapshot, error);
    return local->catalog && catalog_find(local->catalog, shelf, name, visit, context, error);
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
        .source = { .scan = local_scan, .find = local_find, .free = local_free },
        .snapshot = snapshot,
    };
    return &local->source;
}

void source_free(struct source *source)
{
    if (source)
        source->free(source);
}

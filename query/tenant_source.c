#include "query/attribution/attribution.h"
#include "query/record_source.h"

struct tenant_source {
    struct record_source source;
    struct record_source *whole;
    struct record_source
        *reference; /* its own, since a look-up may come in the middle of another */
    struct attribution_cache *cache;
    char *tenant;
};

struct block_filter {
    const struct tenant_source *limited;
    record_visitor *visit;
    void *context;
};

static enum visit visit_if_tenants(struct event *record, void *context, GError **error)
{
    const struct block_filter *filter = context;
    const char *tenant = event_text(record, FIELD_TENANT);
    if (!tenant) {
        struct event attributed = *record;
        if (!attribute(filter->limited->cache, &attributed, FIELD_BIT(FIELD_TENANT), error))
            return VISIT_FAIL;
        tenant = event_text(&attributed, FIELD_TENANT);
    }
    return g_strcmp0(tenant, filter->limited->tenant) == 0
               ? filter->visit(record, filter->context, error)
               : VISIT_NEXT;
}

static bool tenant_scan(struct record_source *source, const struct selection *selection,
                        record_visitor *visit, void *context, GError **error)
{
    const struct tenant_source *limited = (struct tenant_source *)source;
    struct block_filter filter = { limited, visit, context };
    struct selection wider = *selection;
    wider.fields |= attribution_inputs(FIELD_BIT(FIELD_TENANT), TRACES_OF_SPANS);
    wider.spare.fields = 0;
    struct ancestry_cache *ancestries = attribution_cache_ancestries(limited->cache);
    const struct selection *outer = ancestry_cache_expect(ancestries, selection);
    const bool scanned =
        limited->whole->scan(limited->whole, &wider, visit_if_tenants, &filter, error);
    ancestry_cache_expect(ancestries, outer);
    return scanned;
}

static bool tenant_find(struct record_source *source, enum catalog_section section,
                        const char *name, record_visitor *visit, void *context, GError **error)
{
    const struct tenant_source *limited = (struct tenant_source *)source;
    struct block_filter filter = { limited, visit, context };
    return limited->whole->find(limited->whole, section, name, visit_if_tenants, &filter, error);
}

static bool tenant_trace_use(struct record_source *source, enum trace_use *use, GError **error)
{
    struct record_source *whole = ((struct tenant_source *)source)->whole;
    return whole->trace_use(whole, use, error);
}

static struct counters *tenant_counters(struct record_source *source, GError **error)
{
    const struct tenant_source *limited = (struct tenant_source *)source;
    struct counters *counters = limited->whole->counters(limited->whole, error);
    if (counters)
        counters_keep_tenant(counters, limited->tenant);
    return counters;
}

static void tenant_free(struct record_source *source)
{
    struct tenant_source *limited = (struct tenant_source *)source;
    attribution_cache_free(limited->cache);
    record_source_free(limited->reference);
    record_source_free(limited->whole);
    g_free(limited->tenant);
    g_free(limited);
}

struct record_source *record_source_for_tenant(struct snapshot *snapshot, const char *tenant)
{
    struct tenant_source *limited = g_new(struct tenant_source, 1);
    *limited = (struct tenant_source){
        .source = { .scan = tenant_scan,
                    .find = tenant_find,
                    .trace_use = tenant_trace_use,
                    .counters = tenant_counters,
                    .free = tenant_free },
        .whole = record_source_from_snapshot(snapshot),
        .reference = record_source_from_snapshot(snapshot),
        .tenant = g_strdup(tenant),
    };
    limited->cache = attribution_cache_new(limited->reference);
    return &limited->source;
}

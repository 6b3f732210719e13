#include "query/attribution/attribution.h"
#include "query/record_source.h"

struct tenant_source {
    struct record_source source;
    struct record_source *whole;
    struct record_source *lookups; /* for the cache, which may look up during a scan of `whole` */
    struct attribution_cache *cache;
    char *tenant;
};

struct tenant_filter {
    const struct tenant_source *self;
    record_visitor *visit;
    void *context;
};

static enum visit visit_if_of_tenant(struct event *record, void *context, GError **error)
{
    const struct tenant_filter *filter = context;
    const char *tenant = event_text(record, FIELD_TENANT);
    if (!tenant) {
        struct event attributed = *record;
        if (!attribute(filter->self->cache, &attributed, FIELD_BIT(FIELD_TENANT), error))
            return VISIT_FAIL;
        tenant = event_text(&attributed, FIELD_TENANT);
    }
    return g_strcmp0(tenant, filter->self->tenant) == 0
               ? filter->visit(record, filter->context, error)
               : VISIT_NEXT;
}

static bool tenant_scan(struct record_source *source, const struct selection *selection,
                        record_visitor *visit, void *context, GError **error)
{
    const struct tenant_source *self = (struct tenant_source *)source;
    struct tenant_filter filter = { self, visit, context };
    struct selection wider = *selection;
    wider.fields |= attribution_inputs(FIELD_BIT(FIELD_TENANT), TRACES_OF_SPANS);
    wider.optional.fields = 0;
    struct ancestry_cache *ancestries = attribution_cache_ancestries(self->cache);
    const struct selection *outer = ancestry_cache_expect(ancestries, selection);
    const bool scanned = self->whole->scan(self->whole, &wider, visit_if_of_tenant, &filter, error);
    ancestry_cache_expect(ancestries, outer);
    return scanned;
}

static bool tenant_find(struct record_source *source, enum catalog_section section,
                        const char *name, record_visitor *visit, void *context, GError **error)
{
    const struct tenant_source *self = (struct tenant_source *)source;
    struct tenant_filter filter = { self, visit, context };
    return self->whole->find(self->whole, section, name, visit_if_of_tenant, &filter, error);
}

static bool tenant_trace_use(struct record_source *source, enum trace_use *use, GError **error)
{
    struct record_source *whole = ((struct tenant_source *)source)->whole;
    return whole->trace_use(whole, use, error);
}

static struct counters *tenant_counters(struct record_source *source, GError **error)
{
    const struct tenant_source *self = (struct tenant_source *)source;
    struct counters *counters = self->whole->counters(self->whole, error);
    if (counters)
        counters_keep_tenant(counters, self->tenant);
    return counters;
}

static void tenant_free(struct record_source *source)
{
    struct tenant_source *self = (struct tenant_source *)source;
    attribution_cache_free(self->cache);
    record_source_free(self->lookups);
    record_source_free(self->whole);
    g_free(self->tenant);
    g_free(self);
}

struct record_source *record_source_for_tenant(struct snapshot *snapshot, const char *tenant)
{
    struct tenant_source *self = g_new(struct tenant_source, 1);
    *self = (struct tenant_source){
        .source = { .scan = tenant_scan,
                    .find = tenant_find,
                    .trace_use = tenant_trace_use,
                    .counters = tenant_counters,
                    .free = tenant_free },
        .whole = record_source_from_snapshot(snapshot),
        .lookups = record_source_from_snapshot(snapshot),
        .tenant = g_strdup(tenant),
    };
    self->cache = attribution_cache_new(self->lookups);
    return &self->source;
}

#include "query/attribution/attribution.h"
#include "query/record_source.h"

struct tenant_source {
    struct source source;
    struct source *whole;
    struct source *reference; /* its own, since a look-up may come in the middle of another */
    struct directory *directory;
    char *tenant;
};

struct sieve {
    const struct tenant_source *limited;
    record_visitor *visit;
    void *context;
};

static enum visit visit_if_tenants(struct event *record, void *context, GError **error)
{
    const struct sieve *sieve = context;
    const char *tenant = event_text(record, FIELD_TENANT);
    if (!tenant) {
        struct event attributed = *record;
        if (!attribute(sieve->limited->directory, &attributed, FIELD_BIT(FIELD_TENANT), error))
            return VISIT_FAIL;
        tenant = event_text(&attributed, FIELD_TENANT);
    }
    return g_strcmp0(tenant, sieve->limited->tenant) == 0
               ? sieve->visit(record, sieve->context, error)
               : VISIT_NEXT;
}

static bool tenant_scan(struct source *source, const struct selection *selection,
                        record_visitor *visit, void *context, GError **error)
{
    const struct tenant_source *limited = (struct tenant_source *)source;
    struct sieve sieve = { limited, visit, context };
    struct selection wider = *selection;
    wider.fields |= attribution_inputs(FIELD_BIT(FIELD_TENANT), TRACES_OF_SPANS);
    wider.spare.fields = 0;
    struct ancestry_cache *ancestries = directory_ancestries(limited->directory);
    const struct selection *outer = ancestry_cache_expect(ancestries, selection);
    const bool scanned =
        limited->whole->scan(limited->whole, &wider, visit_if_tenants, &sieve, error);
    ancestry_cache_expect(ancestries, outer);
    return scanned;
}

static bool tenant_find(struct source *source, enum shelf shelf, const char *name,
                        record_visitor *visit, void *context, GError **error)
{
    const struct tenant_source *limited = (struct tenant_source *)source;
    struct sieve sieve = { limited, visit, context };
    return limited->whole->find(limited->whole, shelf, name, visit_if_tenants, &sieve, error);
}

static bool tenant_trace_use(struct source *source, enum trace_use *use, GError **error)
{
    struct source *whole = ((struct tenant_source *)source)->whole;
    return whole->trace_use(whole, use, error);
}

static struct counters *tenant_counters(struct source *source, GError **error)
{
    const struct tenant_source *limited = (struct tenant_source *)source;
    struct counters *counters = limited->whole->counters(limited->whole, error);
    if (counters)
        counters_keep_tenant(counters, limited->tenant);
    return counters;
}

static void tenant_free(struct source *source)
{
    struct tenant_source *limited = (struct tenant_source *)source;
    directory_free(limited->directory);
    source_free(limited->reference);
    source_free(limited->whole);
    g_free(limited->tenant);
    g_free(limited);
}

struct source *source_for_tenant(struct snapshot *snapshot, const char *tenant)
{
    struct tenant_source *limited = g_new(struct tenant_source, 1);
    *limited = (struct tenant_source){
        .source = { .scan = tenant_scan,
                    .find = tenant_find,
                    .trace_use = tenant_trace_use,
                    .counters = tenant_counters,
                    .free = tenant_free },
        .whole = source_from_snapshot(snapshot),
        .reference = source_from_snapshot(snapshot),
        .tenant = g_strdup(tenant),
    };
    limited->directory = directory_new(limited->reference);
    return &limited->source;
}

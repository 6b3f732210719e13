/* A record source as it was at an earlier size: every way of reading it stops before the same
 * record. */
#include "query/record_source.h"

struct past_source {
    struct record_source source;
    struct record_source *whole;
    uint64_t size;
};

static bool past_scan(struct record_source *source, const struct selection *selection,
                      record_visitor *visit, void *context, GError **error)
{
    const struct past_source *past = (struct past_source *)source;
    struct selection earlier = *selection;
    earlier.end = MIN(earlier.end, past->size);
    return earlier.first >= earlier.end ||
           past->whole->scan(past->whole, &earlier, visit, context, error);
}

struct search {
    uint64_t size;
    record_visitor *visit;
    void *context;
};

static enum visit visit_if_past(struct event *record, void *context, GError **error)
{
    const struct search *search = context;
    return event_index(record) < search->size ? search->visit(record, search->context, error)
                                              : VISIT_NEXT;
}

static bool past_find(struct record_source *source, enum catalog_section section, const char *name,
                      record_visitor *visit, void *context, GError **error)
{
    const struct past_source *past = (struct past_source *)source;
    struct search search = { past->size, visit, context };
    return past->whole->find(past->whole, section, name, visit_if_past, &search, error);
}

static bool past_start_fields(struct record_source *source, field_set *any, GError **error)
{
    struct record_source *whole = ((struct past_source *)source)->whole;
    return whole->start_fields(whole, any, error);
}

static bool past_trace_use(struct record_source *source, enum trace_use *use, GError **error)
{
    struct record_source *whole = ((struct past_source *)source)->whole;
    return whole->trace_use(whole, use, error);
}

/* Counted afresh, because a later record may have filled a `seq` gap. */
static struct counters *past_counters(struct record_source *source, GError **error)
{
    const struct past_source *past = (struct past_source *)source;
    g_autoptr(Counters) counters = counters_new();
    if (!counters_update(counters, record_source_scanner, source, 0, past->size, error))
        return NULL;
    return g_steal_pointer(&counters);
}

static bool past_digest_key(struct record_source *source, struct digest_key *key, GError **error)
{
    struct record_source *whole = ((struct past_source *)source)->whole;
    return whole->digest_key(whole, key, error);
}

static void past_free(struct record_source *source)
{
    g_free(source);
}

struct record_source *record_source_as_of(struct record_source *whole, uint64_t size)
{
    struct past_source *past = g_new(struct past_source, 1);
    *past = (struct past_source){
        .source = { .scan = past_scan,
                    .find = past_find,
                    .start_fields = whole->start_fields ? past_start_fields : NULL,
                    .trace_use = past_trace_use,
                    .counters = past_counters,
                    .digest_key = whole->digest_key ? past_digest_key : NULL,
                    .free = past_free,
                    .aliases = whole->aliases },
        .whole = whole,
        .size = size,
    };
    return &past->source;
}

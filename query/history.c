#include "query/history_internal.h"

#include "query/attribution/attribution.h"
#include "query/filter/plan.h"
#include "query/registry.h"

struct history {
    struct record_source *source;
    struct attribution_cache *cache;
    struct registry *registry; /* NULL until it is asked for */
};

struct history *history_new(struct record_source *source)
{
    struct history *history = g_new(struct history, 1);
    *history = (struct history){ .source = source, .cache = attribution_cache_new(source) };
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    attribution_cache_free(history->cache);
    g_clear_pointer(&history->registry, registry_free);
    g_free(history);
}

struct record_source *history_source(const struct history *history)
{
    return history->source;
}

bool history_attribute(struct history *history, struct event *record, GError **error)
{
    return attribute(history->cache, record, ATTRIBUTED_FIELDS, error);
}

const struct registry *history_registry(struct history *history, GError **error)
{
    if (!history->registry)
        history->registry = registry_load(history->source, error);
    return history->registry;
}

bool history_start_of(struct history *history, const struct event *record,
                      const struct task_start **start, GError **error)
{
    struct start_lookup found = { 0 };
    const bool fine = !event_has(record, FIELD_TASK) ||
                      attribution_cache_start(history->cache, event_text(record, FIELD_TASK),
                                              event_text(record, FIELD_TENANT), &found, error);
    *start = found.start;
    return fine;
}

bool history_trace_use(struct history *history, enum trace_use *use, GError **error)
{
    return attribution_cache_trace_use(history->cache, use, error);
}

struct scan {
    struct attribution_cache *cache;
    const struct scan_request *request;
    field_set attributed; /* to fill in */
    record_visitor *visit;
    void *context;
    bool reads_spans, stopped;
};

/* A request span that was left out of an oversized trace may have been an action, so its run counts
 * it. */
static bool is_of_run(const struct event *record)
{
    return !kind_is_span(event_kind(record)) || event_kind(record) == KIND_SPAN_AGENT ||
           event_number(record, FIELD_TRACE_FAULT) == TRACE_FAULT_OVERSIZED;
}

static enum visit visit_if_matching(struct event *record, void *context, GError **error)
{
    struct scan *scan = context;
    if (!attribute(scan->cache, record, scan->attributed, error))
        return VISIT_FAIL;
    if ((scan->request->of_runs && !is_of_run(record)) ||
        !filter_matches(scan->request->filter, record))
        return VISIT_NEXT;
    const enum visit next = scan->visit(record, scan->context, error);
    scan->stopped = next == VISIT_STOP;
    return next;
}

/* Most records have the wanted fields themselves, so the fields that attribution would need are
 * marked optional. */
static void select_fields(struct selection *selection, field_set wanted, field_set fallback,
                          enum trace_use use)
{
    const field_set attributed = wanted & attributed_fields(use);
    selection->optional.given = attributed & INHERITED_FIELDS;
    if (attributed && use != TRACES_UNUSED) {
        selection->optional.given |= FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL);
        selection->optional.unless = FIELD_BIT(FIELD_UNTIL) | FIELD_BIT(FIELD_PARENT_SPAN_ID);
    }
    selection->fields = attribution_inputs(wanted, use) | fallback;
    selection->optional.fields = selection->fields & ~wanted & ~selection->optional.given;
}

/* These two kinds are never read as another. */
static void leave_out_plain_spans(struct selection *selection)
{
    struct clause *kinds = selection_add_clause(selection);
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
        if (kind != KIND_SPAN && kind != KIND_SPAN_MODEL)
            clause_add_choice(kinds, FIELD_KIND, kind);
}

static bool scan_selection(struct history *history, struct scan *scan,
                           const struct selection *selection, GError **error)
{
    struct ancestry_cache *ancestries = attribution_cache_ancestries(history->cache);
    const struct selection *outer = ancestry_cache_expect(ancestries, selection);
    const bool scanned =
        (!scan->reads_spans || ancestry_cache_prefetch(ancestries, error)) &&
        history->source->scan(history->source, selection, visit_if_matching, scan, error);
    ancestry_cache_expect(ancestries, outer);
    return scanned;
}

static bool scan_ranges(struct history *history, struct scan *scan,
                        const struct selection *selection, enum trace_use use, GError **error)
{
    g_autoptr(GArray) ranges =
        plan_ranges(history->source, use, scan->request->filter, selection, error);
    for (guint i = 0; ranges && i < ranges->len && !scan->stopped; i++) {
        struct selection part = *selection;
        part.first = MAX(part.first, g_array_index(ranges, struct index_range, i).first);
        part.end = MIN(part.end, g_array_index(ranges, struct index_range, i).end);
        if (!scan_selection(history, scan, &part, error))
            return false;
    }
    return ranges != NULL;
}

static bool run_scan(struct history *history, const struct scan_request *request,
                     struct row_group *group, record_visitor *visit, void *context, GError **error)
{
    enum trace_use use = TRACES_UNUSED;
    if (!history_trace_use(history, &use, error))
        return false;
    const bool has_spans = request->of_runs && use == TRACES_OF_SPANS;
    const field_set wanted = request->wanted | filter_fields(request->filter) |
                             (use == TRACES_UNUSED ? 0 : request->wanted_of_traces) |
                             (has_spans ? FIELD_BIT(FIELD_KIND) : 0);
    struct scan scan = { history->cache,
                         request,
                         wanted & attributed_fields(use),
                         visit,
                         context,
                         .reads_spans = use == TRACES_OF_SPANS && (wanted & ATTRIBUTED_FIELDS) };
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.group = group;
    select_fields(&selection, wanted, request->fallback, use);
    if (!plan_selection(history->source, use, request->filter, &selection, error))
        return false;
    if (has_spans)
        leave_out_plain_spans(&selection);
    return scan_ranges(history, &scan, &selection, use, error);
}

bool history_scan_as(struct history *history, const struct scan_request *request,
                     record_visitor *visit, void *context, GError **error)
{
    return run_scan(history, request, NULL, visit, context, error);
}

bool history_scan(struct history *history, const struct filter *filter, field_set wanted,
                  record_visitor *visit, void *context, GError **error)
{
    const struct scan_request request = { .filter = filter, .wanted = wanted };
    return history_scan_as(history, &request, visit, context, error);
}

struct group_scan {
    struct row_group group; /* stays zeroed if the record source does not group */
    row_group_visitor *visit;
    void *context;
};

static enum visit visit_row_group(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct group_scan *scan = context;
    const struct row_group alone = { 1, event_index(record) };
    return scan->visit(record, scan->group.count > 0 ? scan->group : alone, scan->context);
}

bool history_scan_groups_as(struct history *history, const struct scan_request *request,
                            row_group_visitor *visit, void *context, GError **error)
{
    struct group_scan scan = { .visit = visit, .context = context };
    return run_scan(history, request, &scan.group, visit_row_group, &scan, error);
}

bool history_scan_groups(struct history *history, const struct filter *filter, field_set wanted,
                         row_group_visitor *visit, void *context, GError **error)
{
    const struct scan_request request = { .filter = filter, .wanted = wanted };
    return history_scan_groups_as(history, &request, visit, context, error);
}

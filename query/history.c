#include "query/history.h"

#include "query/attribution.h"
#include "query/plan.h"

struct history {
    struct source *source;
    struct directory *directory;
};

struct history *history_new(struct source *source)
{
    struct history *history = g_new(struct history, 1);
    *history = (struct history){ .source = source, .directory = directory_new(source) };
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    directory_free(history->directory);
    g_free(history);
}

struct source *history_source(const struct history *history)
{
    return history->source;
}

bool history_attribute(struct history *history, struct event *record, GError **error)
{
    return attribute(history->directory, record, ATTRIBUTED_FIELDS, error);
}

struct scan {
    struct directory *directory;
    const struct filter *filter;
    field_set wanted;
    record_visitor *visit;
    void *context;
};

static enum visit visit_if_matching(struct event *record, void *context, GError **error)
{
    const struct scan *scan = context;
    if (!attribute(scan->directory, record, scan->wanted, error))
        return VISIT_FAIL;
    if (!filter_matches(scan->filter, record))
        return VISIT_NEXT;
    return scan->visit(record, scan->context, error);
}

static bool scan_weighing(struct history *history, const struct filter *filter, field_set wanted,
                          uint64_t *weight, record_visitor *visit, void *context, GError **error)
{
    wanted |= filter_fields(filter);
    struct scan scan = { history->directory, filter, wanted, visit, context };
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = attribution_inputs(wanted);
    selection.spare.fields = selection.fields & ~wanted;
    selection.spare.given = wanted & ATTRIBUTED_FIELDS;
    selection.weight = weight;
    return plan_selection(history->source, filter, &selection, error) &&
           history->source->scan(history->source, &selection, visit_if_matching, &scan, error);
}

bool history_scan(struct history *history, const struct filter *filter, field_set wanted,
                  record_visitor *visit, void *context, GError **error)
{
    return scan_weighing(history, filter, wanted, NULL, visit, context, error);
}

struct count {
    uint64_t weight;
    group_visitor *visit;
    void *context;
};

static enum visit visit_group(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct count *count = context;
    count->visit(record, count->weight, count->context);
    return VISIT_NEXT;
}

bool history_count(struct history *history, const struct filter *filter, field_set wanted,
                   group_visitor *visit, void *context, GError **error)
{
    struct count count = { 1, visit, context };
    return scan_weighing(history, filter, wanted, &count.weight, visit_group, &count, error);
}

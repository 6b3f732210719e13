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

bool history_scan(struct history *history, const struct filter *filter, field_set wanted,
                  record_visitor *visit, void *context, GError **error)
{
    struct scan scan = { history->directory, filter, wanted | filter_fields(filter), visit,
                         context };
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = attribution_inputs(scan.wanted);
    return plan_selection(history->source, filter, &selection, error) &&
           history->source->scan(history->source, &selection, visit_if_matching, &scan, error);
}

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

static bool run_scan(struct history *history, struct scan *scan, struct selection *selection,
                     GError **error)
{
    scan->wanted |= filter_fields(scan->filter);
    selection->fields = attribution_inputs(scan->wanted) | selection->spare.fields;
    selection->spare.fields = selection->fields & ~scan->wanted;
    selection->spare.given = scan->wanted & ATTRIBUTED_FIELDS;
    return plan_selection(history->source, scan->filter, selection, error) &&
           history->source->scan(history->source, selection, visit_if_matching, scan, error);
}

bool history_scan(struct history *history, const struct filter *filter, field_set wanted,
                  record_visitor *visit, void *context, GError **error)
{
    struct scan scan = { history->directory, filter, wanted, visit, context };
    g_auto(Selection) selection;
    selection_init(&selection);
    return run_scan(history, &scan, &selection, error);
}

struct survey_scan {
    struct lookalikes alike; /* stays empty with a source that merges nothing */
    lookalike_visitor *visit;
    void *context;
};

static enum visit visit_lookalikes(struct event *record, void *context,
                                   GError **error G_GNUC_UNUSED)
{
    const struct survey_scan *survey = context;
    const struct lookalikes alone = { 1, event_index(record) };
    return survey->visit(record, survey->alike.count > 0 ? survey->alike : alone, survey->context);
}

bool history_survey(struct history *history, const struct filter *filter, field_set wanted,
                    field_set fallback, lookalike_visitor *visit, void *context, GError **error)
{
    struct survey_scan survey = { .visit = visit, .context = context };
    struct scan scan = { history->directory, filter, wanted, visit_lookalikes, &survey };
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.spare.fields = fallback;
    selection.alike = &survey.alike;
    return run_scan(history, &scan, &selection, error);
}

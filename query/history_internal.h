/* What only query/ may ask of a history: mainly the scans from which runs are gathered. */
#pragma once

#include "policy/template_registry.h"
#include "query/attribution/attribution_cache.h"
#include "query/history.h"

struct scan_request {
    const struct filter *filter;
    field_set wanted;
    field_set fallback;         /* also wanted, if attribution leaves a wanted field unset */
    field_set wanted_of_traces; /* also wanted, in a log that uses traces */
    bool of_runs;               /* leaves out the spans that only attribute others */
};

MUST_CHECK bool history_scan_as(struct history *history, const struct scan_request *request,
                                record_visitor *visit, void *context, GError **error);
MUST_CHECK bool history_scan_groups_as(struct history *history, const struct scan_request *request,
                                       row_group_visitor *visit, void *context, GError **error);

/* The log's templates, which last as long as the history. */
MUST_CHECK const struct registry *history_registry(struct history *history, GError **error);

/* The start that attributes a record, or NULL. It lasts as the record's attribution does. */
MUST_CHECK bool history_start_of(struct history *history, const struct event *record,
                                 const struct task_start **start, GError **error);

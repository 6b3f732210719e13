/* A record source's records with attribution applied: the one place that decides which principal
 * and task an event belongs to. A history belongs to one thread. */
#pragma once

#include "query/filter/filter.h"
#include "query/record_source.h"
#include "query/runs/action.h"

typedef struct history History;

/* Borrows the source. */
struct history *history_new(struct record_source *source);
void history_free(struct history *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

struct record_source *history_source(const struct history *history);

/* As the source's `trace_use`. */
MUST_CHECK bool history_trace_use(struct history *history, enum trace_use *use, GError **error);

/* Fills in what a stored record takes from its credential, its trace and its task. The added
 * strings last until the next call on this history. */
MUST_CHECK bool history_attribute(struct history *history, struct event *record, GError **error);

/* Visits the attributed records that match, in log order, with at least the `wanted` fields. */
MUST_CHECK bool history_scan(struct history *history, const struct filter *filter, field_set wanted,
                             record_visitor *visit, void *context, GError **error);

/* Gets the first record of a group of equal ones. It may stop the scan, but not fail. */
typedef enum visit row_group_visitor(const struct event *first, struct row_group group,
                                     void *context);

/* As history_scan(), but records that agree in the `wanted` fields may be visited as one. */
MUST_CHECK bool history_scan_groups(struct history *history, const struct filter *filter,
                                    field_set wanted, row_group_visitor *visit, void *context,
                                    GError **error);

/* All that the log holds of one task. Records without a task come in runs with no id, in which
 * those that share a request stay together. */
struct run {
    const char *id;
    /* As in struct task_bounds (policy/task_state.h). Either may be NULL. */
    const struct event *start, *end;
    /* Attributed, in log order, the model's too. Of the span kinds, only span.agent is here. */
    const struct event *const *records;
    size_t record_count;
    const struct action *actions; /* in order of time */
    size_t action_count;
    uint64_t left_out; /* records of oversized traces, which are not among `records` */
    bool has_cycle;    /* the parents of some record's span form a cycle */
};

enum {
    /* The memory that a run takes for each record while it is visited, besides its strings. */
    RUN_RECORD_BYTES = sizeof(struct event) + sizeof(struct action) + 256
};

static inline const struct event *run_start_or_first(const struct run *run)
{
    return run->start ? run->start : run->records[0];
}

/* The record that says which template a run is of, or NULL. */
const struct event *run_dispatch(const struct run *run);

/* The record that supplies the run's value of a field: the start if it has the field, else the
 * first record that does and is not the model's. NULL if there is none. */
const struct event *run_record_with(const struct run *run, enum field_id id);

/* The run is valid only during the call. */
typedef enum visit run_visitor(const struct run *run, void *context, GError **error);

/* Visits, whole, each run in which a record matches the filter, with at least the `wanted` fields
 * and those that the join needs. Runs come in the order of their last records, and only those that
 * are open at one point of the log are in memory together. Where even those would be too much, the
 * log is read in several rounds, and that order holds within each. */
MUST_CHECK bool history_runs(struct history *history, const struct filter *filter, field_set wanted,
                             run_visitor *visit, void *context, GError **error);

/* The same, with the visitor mostly on another thread, which is faster for many runs. So the
 * visitor must not use the history or its record source. One that counts actions must also want
 * COMPARED_FIELDS. */
MUST_CHECK bool history_runs_threaded(struct history *history, const struct filter *filter,
                                      field_set wanted, run_visitor *visit, void *context,
                                      GError **error);

/* How much history_runs() holds before it resorts to another round. One run is always held whole.
 */
struct run_budget {
    size_t runs;  /* selected in one round */
    size_t bytes; /* of open runs */
};

MUST_CHECK bool history_runs_within(struct history *history, struct run_budget budget,
                                    const struct filter *filter, field_set wanted,
                                    run_visitor *visit, void *context, GError **error);

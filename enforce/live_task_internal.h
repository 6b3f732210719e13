/* What the readers of a live task share: that of one task's log, the collector's cache of many, and
 * that of a collector's answer. */
#pragma once

#include "enforce/live_task.h"
#include "query/record_source.h"

#define LIVE_EVENT_FIELDS                                                          \
    (TASK_STATE_FIELDS | FIELD_BIT(FIELD_CREDENTIAL) | FIELD_BIT(FIELD_DECISION) | \
     FIELD_BIT(FIELD_PARAMS) | FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_CLAIMED) |    \
     FIELD_BIT(FIELD_DIGEST) | FIELD_BIT(FIELD_APPROVER))

/* With budgets, SPENDING_FIELDS too. */
#define LIVE_ACTION_FIELDS                                                            \
    (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_TASK) |     \
     FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_PARAMS) | \
     FIELD_BIT(FIELD_ATTRS) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_TENANT) |       \
     FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_CREDENTIAL))

void kept_records_add(struct kept_records *kept, const struct event *record);

/* Leaves an empty list. */
void kept_records_reset(struct kept_records *kept);

/* Whether the state of the record's task depends on it, whatever else is known. It needs the
 * record's kind and attrs. */
bool record_changes_task(const struct event *record);

/* The same for this task, of which it is an attributed record. */
bool live_task_depends_on(const struct live_task *task, const struct event *record);

/* Whether a record without a task may change any task's state. */
bool record_changes_any_task(const struct event *record);

/* Takes the task's next action. One that names no task counts only if it used a credential of this
 * one. True if the task must be folded again. */
MUST_CHECK bool live_task_take_action(struct live_task *task, const struct event *action);

/* The records from which the state is folded, in log order. The caller frees the array. */
GPtrArray *live_task_records(const struct live_task *task);
void live_task_fold(struct live_task *task);

/* Reads a task that has only its id, aliases and registry. `source` is of the snapshot. */
MUST_CHECK bool live_task_read(struct live_task *task, struct snapshot *snapshot,
                               struct record_source *source, GError **error);

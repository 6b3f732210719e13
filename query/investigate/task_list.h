/* Tasks, each summed up in one row. */
#pragma once

#include "query/investigate/resource_access.h"

#define TASK_ROW_FIELDS                                                                \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_TENANT) |  \
     FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_TEMPLATE) | \
     FIELD_BIT(FIELD_TEMPLATE_VERSION))

struct task_row {
    const struct run *run;
    /* TASK_ROW_FIELDS; `time` of its start, or else its earliest; and `outcome` of its end. */
    struct event task;
    struct access_count count;
};

/* The row is borrowed for the call. False ends the list. */
typedef bool task_row_visitor(const struct task_row *row, void *context);

/* Visits each task in which a record matches. A condition on `outcome` is about the task's own, and
 * is taken out of the filter. */
MUST_CHECK bool task_list_visit(struct history *history, struct filter *filter,
                                struct truncations *truncations, task_row_visitor *visit,
                                void *context, GError **error);

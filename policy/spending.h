/* What a task has spent of its grants' budgets. It only grows: a call spends when it is allowed,
 * whether or not it then runs. Nothing here reads a clock or a log. */
#pragma once

#include "policy/ceiling.h"

/* What an action must have been read with. */
#define SPENDING_FIELDS                                                               \
    (REQUEST_FIELDS | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) |            \
     FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_DECISION) | \
     FIELD_BIT(FIELD_OUTCOME) | FIELD_BIT(FIELD_RULE) | FIELD_BIT(FIELD_RECORDS) |    \
     FIELD_BIT(FIELD_BYTES_OUT))

typedef struct spending Spending;

/* `template` may be NULL. */
bool template_has_budgets(const struct template *template);

/* It borrows nothing, so it outlives any one fold of its task's state. */
struct spending *spending_new(void);
void spending_free(struct spending *spending);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spending, spending_free)

/* Takes the task's next `action` event, of any component, in log order. Each must come only once.
 * The cost does not grow with the task. */
void spending_add(struct spending *spending, const struct ceiling *ceiling,
                  const struct event *action);

/* Spends every budget, where records that showed its use are gone. */
void spending_exhaust(struct spending *spending);

/* Whether the budgets still have room for a call that a harness decided on an older state. The
 * events are all that it wants recorded, of any kind. */
bool spending_has_room(const struct spending *spending, const struct ceiling *ceiling,
                       const struct event *const *events, size_t count);

/* A new reference, of bounded size. */
json_t *spending_to_json(const struct spending *spending);

/* Raises each amount to that in `other`, which came from spending_to_json(). */
MUST_CHECK bool spending_merge(struct spending *spending, const json_t *other, GError **error);

/* What a task has spent of its grants' budgets. It only grows: a call spends when it is allowed,
 * whether or not it then runs. Nothing here reads a clock or a log. */
#pragma once

#include "policy/ceiling.h"

/* What an action must have been read with. */
#define SPENDING_FIELDS                                                                  \
    (REQUEST_FIELDS | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_COMPONENT) |               \
     FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_DECISION) |    \
     FIELD_BIT(FIELD_OUTCOME) | FIELD_BIT(FIELD_RULE) | FIELD_BIT(FIELD_RECORDS) |       \
     FIELD_BIT(FIELD_BYTES_OUT) | FIELD_BIT(FIELD_BYTES_IN) | FIELD_BIT(FIELD_RATCHET) | \
     ORDER_FIELDS)

/* On a task's `gap`: an action that spent of a budget was erased before it was delivered. */
#define BUDGETS_ATTR "budgets"

static inline bool event_spends_all(const struct event *event)
{
    return event_is_reported(event, KIND_GAP) && event_attr(event, BUDGETS_ATTR);
}

typedef struct spending Spending;

/* `template` may be NULL. */
bool template_has_budgets(const struct template *template);
bool registry_has_budgets(const struct registry *registry);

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

/* A budget that has no room for an action. */
struct shortfall {
    const struct grant *grant; /* NULL if there is room */
    enum measure measure;
    int64_t left, needed;
    bool is_uncounted; /* nobody can tell how many uses it needs */
};

/* How many uses an action spends. A part that its shell line repeats an unknown number of times
 * spends one, but no `max_uses` has room for it. */
int64_t uses_of(const struct event *action);
bool uses_are_unbounded(const struct event *action, const struct grant *grant);

/* A copy on which to try out events of this request, which may be NULL. It borrows from `spending`,
 * which may be NULL too, and knows no other request. */
struct spending *spending_new_trial(const struct spending *spending, const char *request);

struct charge {
    const struct grant *grant; /* NULL if no grant that the task holds covers the action */
    struct shortfall shortfall;
};

/* spending_add() for an action at a given moment; at MOMENT_NOW, for one that has yet to be
 * decided. Its grant is the one that its `rule` names, else that of grant_to_charge(). It is
 * charged even if it has no room. */
struct charge spending_charge(struct spending *spending, const struct ceiling *ceiling,
                              const struct event *action, const struct request *request,
                              struct moment moment);

/* What has been spent of the grant with this id. `spending` may be NULL. */
struct amounts spending_of(const struct spending *spending, const char *grant);

/* The totals, as a new reference. */
json_t *spending_to_json(const struct spending *spending);

/* Raises each amount to that in `other`, which came from spending_to_json(). From then on, a
 * harness's outcome spends no use, since its decision may be among those amounts. After a failure
 * nothing has changed. */
MUST_CHECK bool spending_merge(struct spending *spending, const json_t *other, GError **error);

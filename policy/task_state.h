/* A task's state, folded from its events. The harness, audit, simulation, review, pruning and every
 * listing of tasks get it here, so that they agree. Nothing here reads a clock or a log.
 *
 * All functions take one task's attributed records, in log order, and borrow from them. */
#pragma once

#include "policy/approval.h"
#include "policy/spending.h"
#include "policy/template_registry.h"

/* What the records must have been read with, for task_bounds_of(). */
#define TASK_BOUNDS_FIELDS                                                               \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_SEQ) | FIELD_BIT(FIELD_KIND) |              \
     FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) |      \
     FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_OUTCOME) | FIELD_BIT(FIELD_TEMPLATE) | \
     FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_ATTRS))

/* The same, for the state's template and deadline. */
#define TASK_DEADLINE_FIELDS                                                             \
    (TASK_BOUNDS_FIELDS | FIELD_BIT(FIELD_TEMPLATE_VERSION) | FIELD_BIT(FIELD_EXPIRES) | \
     FIELD_BIT(FIELD_RECEIVED))

/* The same, for the ceiling and the ratchet too. Approvals also need APPROVAL_FIELDS. */
#define TASK_STATE_FIELDS \
    (TASK_DEADLINE_FIELDS | ORDER_FIELDS | FIELD_BIT(FIELD_GRANTS) | FIELD_BIT(FIELD_REQUEST))

/* Those of the fields above that cannot matter under this registry. A long scan may skip them. */
static inline field_set task_fields_unneeded(const struct registry *registry)
{
    return registry_has_several_versions(registry) ? 0 : FIELD_BIT(FIELD_RECEIVED);
}

/* Of a task's several starts, the one with the lowest rank counts: a broker's before any other,
 * and then the first in the log, so that a backdated start widens nothing. An imported one comes
 * last. */
uint64_t task_start_rank(const struct event *start);

/* What a start itself says. Each may be NULL. */
struct start_names {
    const char *tenant, *principal, *template;
};

/* Whether a later start is another owner's than the task's first, and so never counts. A first
 * start without a template sets no ceiling, and leaves a broker to say whose the task is, within
 * its tenant. */
bool start_is_foreign(struct start_names later, struct start_names first);

/* The start that counts, and the first in the log. They differ only after a broker's late start. */
struct task_starts {
    const struct event *counted, *first; /* NULL without a start */
};

/* Takes a task's next start in log order. `starts` is zeroed at first. */
void task_starts_add(struct task_starts *starts, const struct event *start);

/* The `operation` of a start that resumes a conversation. */
#define RESUME_OPERATION "resume"

/* Whether it is a harness's start of that sort. It reopens the task if it acts on it. */
bool event_resumes_task(const struct event *event);

/* Whether it looks like an event of `hook`, `mcp` or `task-end`, by its kind, component and id. */
bool event_may_be_of_our_harness(const struct event *event);

/* On the end that `stop` records: who stopped the task. */
#define STOPPED_BY_ATTR "stopped_by"

/* Who stopped the task with this record, or NULL if it is no stop. `end` may be NULL. */
const char *end_stopped_by(const struct event *end);

/* Whether a later resumption would undo the end: only a session's own can be undone, which
 * comes from a harness and has no outcome. */
bool end_can_be_undone(const struct event *end);

/* `resumed` may be NULL. */
bool end_is_undone(const struct event *end, const struct event *resumed);

/* Whether an approval, end, transition or credential acts on the task. The model's does not, nor
 * one that names another tenant or principal, nor an imported one unless the start is imported too.
 * An end or a transition also acts if it is of the first start, so that a later start can undo
 * neither. */
bool event_acts_on_task(const struct event *event, struct task_starts starts);

/* A task without a task.start is bounded by its agents' spans, which keep the kind span.agent. */
struct task_bounds {
    struct task_starts starts;
    const struct event *end;     /* of those not undone, a broker's first, then the earliest */
    const struct event *resumed; /* the latest resumption. Either may be NULL */
};

/* An end that is made from a span lives in the arena. */
struct task_bounds task_bounds_of(const struct event *const *records, size_t count,
                                  struct arena *arena);

/* The record that says which template the task runs under: the start if it does, else the first
 * that acts on the task. NULL if there is none. */
const struct event *task_dispatch(const struct event *const *records, size_t count,
                                  const struct event *start);

/* The version that the dispatch names, else the newest that was registered by its time, else the
 * first. A time in the future counts as that of receipt, so that no later version widens a running
 * task. NULL if that version is not registered, or if `dispatch` is NULL. */
const struct template *task_template(const struct event *dispatch, const struct registry *registry);

/* The start's `expires`, else its time plus `max_seconds`, else INT64_MAX. Either may be NULL. */
int64_t task_deadline(const struct event *start, const struct template *template);

struct task_state {
    const struct event *start, *end, *resumed; /* those that count, or NULL */
    struct task_starts starts;
    const struct event *dispatch;
    int64_t deadline;
    struct ceiling ceiling;
    GPtrArray *transitions; /* the `ratchet` events that act on the task, in log order */
    int64_t ratchet;        /* the highest version that they name; 0 at dispatch */
    struct approvals approvals;
    const struct spending *spending; /* its owner sets it; NULL if nothing is spent */
    struct arena memory;
};

/* Replaces the state, which starts zeroed, with that of these records. Records without a task have
 * no start, end or template. The state also borrows from the registry. */
void task_state_fold(struct task_state *state, const struct event *const *records, size_t count,
                     const struct registry *registry);
void task_state_clear(struct task_state *state);

typedef struct task_state TaskState;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TaskState, task_state_clear)

/* A later version than the task's that was registered over five minutes before its dispatch, which
 * is time enough for a broker to learn of it. NULL if there is none. */
const struct template *task_superseding_template(const struct task_state *state,
                                                 const struct registry *registry);

/* Whether the task has started, and has neither ended nor expired. */
bool task_is_running(const struct task_state *state, int64_t now);

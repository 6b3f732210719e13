/* An audit rule is a promise that a control makes, and the check of it. rules.c lists them.
 *
 * A rule's result must not depend on the order in which records arrived, and the model's events
 * never count for it. */
#pragma once

#include "policy/task_state.h"
#include "query/history.h"

/* What a rule is given. It lasts for the call. */
struct audit_context {
    const struct run *run; /* NULL in `check_all`; its id is NULL for records without a task */
    const struct task_state *task; /* of that run */
    struct history *history;
    const struct registry *registry;
    int64_t skew;        /* how far the clocks of two sources may differ, in microseconds */
    field_set wanted;    /* what `check_all` must read of the records that it cites */
    struct arena *arena; /* scratch memory */
    struct audit *audit;
    const struct audit_rule *rule;
};

struct audit_rule {
    const char *name;
    const char *promise; /* a plain sentence: what holds if there is no finding */
    field_set fields;    /* that it reads, besides JOIN_FIELDS and TASK_STATE_FIELDS */
    /* Called for each run. */
    void (*check)(const struct audit_context *context);
    /* Or called once, for a rule that spans tasks and scans the history itself. */
    bool (*check_all)(const struct audit_context *context, GError **error);
};

/* The records that show a finding. NULLs and repeats are passed over. The first gives the finding
 * its task, principal and time. */
struct citation {
    const struct event *const *records;
    size_t count;
};

#define CITE(...)                                                              \
    ((struct citation){ (const struct event *const[]){ __VA_ARGS__ },          \
                        sizeof((const struct event *const[]){ __VA_ARGS__ }) / \
                            sizeof(struct event *) })

/* Reports a finding, in a plain sentence. */
void audit_find(const struct audit_context *context, struct citation cited, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The same, citing all of an action's events before the others. */
void audit_find_action(const struct audit_context *context, const struct action *action,
                       struct citation cited, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Says that the rule had something to judge here, and what it needed for that. A rule that never
 * says so is reported as not checked. */
void audit_judged(const struct audit_context *context);

/* Says that something here could not be judged. `why` is a string literal, such as "the task's
 * template is not registered"; notes are counted by it. */
void audit_not_checked(const struct audit_context *context, const char *why);

/* The decision on a whole call that has yet to run: each thing that it touches is one request. */
#pragma once

#include "policy/policy_decision.h"

enum name_kind {
    NAME_OF_LINK,   /* one end of a symbolic link, which meets `deny` like the other */
    NAME_POSSIBLE,  /* of what the call may reach without naming it */
    NAME_MENTIONED, /* an argument that looks like a name */
};

/* Another name for what a call touches, or may touch. It needs no grant, but can turn a ratchet. */
struct other_name {
    const char *resource; /* not yet in normal form */
    enum reading reading;
    enum name_kind kind;
};

/* One thing that a call touches. */
struct call_target {
    const struct event *action; /* redacted, as it will be recorded */
    enum reading reading;
    bool is_file;        /* it is known not to be a folder */
    bool is_unresolved;  /* it is not known what the call names, so no grant covers it */
    GArray *other_names; /* of struct other_name, or NULL */

    /* Set by policy_decide_call(). */
    bool has_doubtful_arguments;
    struct policy_decision decision;
};

/* Adds to `removes` each grant that the task loses if the target is reached, under any of its
 * names. The ceiling must have a template. */
void policy_add_removals(GPtrArray *removes, const struct ceiling *ceiling,
                         const struct call_target *target);

/* What a task's state says to a call that has yet to run. */
struct call_decision {
    enum reason denial;                /* REASON_UNKNOWN if the call may run */
    const struct call_target *culprit; /* for which it is denied or must be confirmed, or NULL */
    bool is_unresolved;         /* it is denied for such a target, or for an ambiguous name */
    struct shortfall shortfall; /* of a denial for `limit` */
    bool asks_user;             /* it may run only once its user confirms it */
    const char *approval;       /* the request whose approval it spends, or NULL */
    GPtrArray
        *removes; /* the grants that the ratchet takes if it runs, or NULL; the caller frees it */
};

/* `params` is the digest of the call's parameters. Without `can_ask`, a call that needs its user's
 * approval needs an `approval` event. For the budgets, the actions need their `component`, and the
 * `request` and volumes that they will be recorded with. Each decision's `grant` is then the one
 * that is charged, and must be recorded as its `rule`. */
struct call_decision policy_decide_call(const struct task_state *state, struct call_target *targets,
                                        size_t count, const char *params, bool can_ask,
                                        int64_t now);

/* The same for a task without a template, which only a baseline can deny anything. */
struct call_decision policy_decide_by_baselines(const struct task_state *state,
                                                struct call_target *targets, size_t count);

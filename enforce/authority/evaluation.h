/* Decides one request of a proxy or gateway at the authority, and records the decision. */
#pragma once

#include "enforce/authority/authority.h"

#define SUBJECT_TASK "task"
#define SUBJECT_CREDENTIAL "credential"

/* Who asks. Each text but the name may be NULL. */
struct asker {
    const char *name;
    const char *tenant, *principal;
    /* NULL if it may ask about every task. It is shown only tasks that have started. */
    bool (*may_ask_about)(const struct live_task *task, const void *context);
    const void *context;
};

/* All of it is redacted. */
struct evaluation {
    const char *subject_type, *subject;
    /* An action of the engine that has a `request` and `params`, and no task. Once decided, it is
     * as it was recorded. */
    struct event *action;
    bool may_join_call; /* any open call of the task, and not only the one with its `request` */

    /* Set by evaluation_decide(). */
    const char *message; /* more on a denial, or NULL */
    int64_t turned_to;   /* the version of the transition that it caused, or 0 */
};

/* Decides, and adds the action and any transition to the authority's next commit. What it adds to
 * the evaluation lives in the arena. It fails, and records nothing, if the log cannot be read. */
MUST_CHECK bool evaluation_decide(struct evaluation *evaluation, struct authority *authority,
                                  const struct asker *asker, struct arena *arena, GError **error);

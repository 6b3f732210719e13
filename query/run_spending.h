/* What a past run spent of its grants' budgets, action by joined action. Audit and simulation count
 * here. It never counts more than policy/spending.h did while the run went on. */
#pragma once

#include "policy/task_state.h"
#include "query/history.h"

/* What the run must have been read with, besides TASK_STATE_FIELDS. */
#define RUN_SPENDING_FIELDS (SPENDING_FIELDS | COMPARED_FIELDS | FIELD_BIT(FIELD_PARAMS))

struct run_spending_options {
    const struct run *run;
    const struct task_state *task;
    const struct template *template; /* whose budgets count */
    bool follows_rules;              /* its ids are those that the events' `rule` names */
    int64_t skew;
};

/* It lives in the arena. */
struct run_spending *run_spending_new(struct run_spending_options options, struct arena *arena);

enum budget_standing {
    BUDGET_KEPT,
    BUDGET_UNSURE_MATCH,  /* passed, unless a grant of which the log cannot tell covers it */
    BUDGET_UNSURE_LAYERS, /* passed only if layers that share no `request` saw different calls */
    BUDGET_PASSED,
};

struct budget_verdict {
    enum budget_standing standing;
    const struct grant *grant; /* that was charged, or NULL */
    enum measure measure;      /* that is passed */
    int64_t total;             /* of that measure, with this action; 0 if uncounted */
};

/* Takes the run's next action in order of time, and the ceiling that it met. A denied one counts as
 * if it had been allowed. */
struct budget_verdict run_spending_add(struct run_spending *spending, const struct ceiling *ceiling,
                                       const struct action *action);

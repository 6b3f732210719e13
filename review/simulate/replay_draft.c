/* Replays a run against a whole draft. `now` is the decision under the draft, and `then` the one
 * under the run's own version. */
#include "query/run_spending.h"
#include "review/simulate/new_deadline.h"
#include "review/simulate/replay.h"
#include "review/simulate/simulate_result.h"

struct trial {
    struct replay *replay;
    struct simulated_template *candidate;
    struct draft_ceiling now, then;
    /* Of the draft's budgets, or NULL. Only `with_denied` has the denied calls that would pass. */
    struct run_spending *spent, *with_denied;
};

static struct break_cause cause_of(const struct policy_decision *decision)
{
    const char *rule = decision->denial ? decision->denial->id : NULL;
    if (decision->denied == MATCH_YES)
        return (struct break_cause){ "deny", rule };
    if (decision->may_be_removed)
        return (struct break_cause){ .name = "ratchet" };
    if (decision->allowed == MATCH_UNKNOWN)
        return (struct break_cause){ "unknown", rule };
    if (decision->transition)
        return (struct break_cause){ .name = "ratchet" };
    return (struct break_cause){ .name = decision->is_left_out ? "ceiling" : "not-granted" };
}

/* Whether the log leaves the same doubt under both. */
static bool is_same_doubt(const struct policy_decision *now, const struct policy_decision *then)
{
    if (now->allowed != MATCH_UNKNOWN || then->allowed != MATCH_UNKNOWN)
        return false;
    if (now->denial && (!then->denial || !grants_are_equivalent(now->denial, then->denial)))
        return false;
    return now->grant && then->grant ? grants_are_equivalent(now->grant, then->grant)
                                     : now->grant == then->grant;
}

static struct policy_decision decide(const struct trial *trial, const struct draft_ceiling *ceiling,
                                     const struct action *action, const struct event *request)
{
    struct policy_decision decision = replay_decide(trial->replay, ceiling, action, request);
    /* A task without a template may do all that no baseline denies. */
    if (trial->candidate->baselines && !ceiling->ceiling.template)
        decision.allowed = decision.without_approval = MATCH_YES - decision.denied;
    return decision;
}

/* A baseline is not to blame for what a run's own template, or another baseline, does not allow. */
static bool is_to_blame(const struct simulated_template *candidate,
                        const struct policy_decision *now)
{
    return !candidate->baselines ||
           (now->denial && g_str_equal(now->denied_in->name, candidate->draft->name));
}

/* A decision that the log cannot settle is a break, unless the run had the very same doubt. A
 * layer's own request counts only where the run's version covered it. False if it breaks. */
static bool try_grants(const struct trial *trial, const struct action *action)
{
    const struct event *request = NULL;
    for (size_t position = 0; (request = action_next_request(action, &position)) != NULL;) {
        const struct policy_decision now = decide(trial, &trial->now, action, request);
        if (now.without_approval == MATCH_YES)
            continue;
        const struct policy_decision then = decide(trial, &trial->then, action, request);
        if (now.allowed == MATCH_YES) {
            if (!policy_lacks_new_approval(&trial->replay->task, &action->joined, &now, &then))
                continue;
            replay_note_break(trial->replay, trial->candidate, request,
                              (struct break_cause){ "approval", now.grant->id });
            return false;
        }
        if (!is_to_blame(trial->candidate, &now))
            continue;
        if (is_same_doubt(&now, &then)) {
            replay_note_doubt(trial->replay, trial->candidate);
        } else if (request == &action->joined || then.allowed != MATCH_NO) {
            replay_note_break(trial->replay, trial->candidate, request, cause_of(&now));
            return false;
        }
    }
    return true;
}

static struct budget_verdict spend(const struct trial *trial, struct run_spending *spending,
                                   const struct action *action)
{
    return spending ? run_spending_add(spending, draft_ceiling_for(&trial->now, action), action)
                    : (struct budget_verdict){ 0 };
}

/* A call that nothing shows to have run breaks nothing, but spends. */
static void try_undenied(const struct trial *trial, const struct action *action)
{
    spend(trial, trial->with_denied, action);
    const struct budget_verdict budget = spend(trial, trial->spent, action);
    if (action->verdict != VERDICT_ALLOWED || !trial->replay->is_successful ||
        !try_grants(trial, action))
        return;
    if (budget.standing == BUDGET_PASSED)
        replay_note_break(trial->replay, trial->candidate, &action->joined,
                          (struct break_cause){ "limit", budget.grant->id });
    else if (budget.standing != BUDGET_KEPT)
        replay_note_doubt(trial->replay, trial->candidate);
}

static bool would_allow(const struct trial *trial, const struct draft_ceiling *ceiling,
                        const struct action *part)
{
    const struct policy_decision decision = decide(trial, ceiling, part, &part->joined);
    return (was_denied_for(part, REASON_APPROVAL) ? decision.without_approval : decision.allowed) ==
           MATCH_YES;
}

/* A proxy has limits of its own, so the run's version must have had a budget. The draft must then
 * offer more: by a larger budget, or by a new grant. */
static bool lifts_limit(const struct trial *trial, const struct action *part)
{
    const struct grant *spent = decide(trial, &trial->then, part, &part->joined).grant;
    const struct grant *grant = decide(trial, &trial->now, part, &part->joined).grant;
    if (!spent || !grant_has_budget(spent) || !grant)
        return false;
    const struct grant *old = template_grant(trial->then.ceiling.template, grant->id);
    for (enum measure measure = 0; old && measure < MEASURE_COUNT; measure++)
        if (old->budget.of[measure] &&
            (!grant->budget.of[measure] || grant->budget.of[measure] > old->budget.of[measure]))
            return true;
    return !old;
}

/* What the run's own version allows was denied by something that no draft changes, or else by one
 * of its budgets. */
static void try_denied(const struct trial *trial, const struct action *call)
{
    for (const struct action *part = call; part; part = next_denied_part(part))
        if (!would_allow(trial, &trial->now, part))
            return;
    g_autoptr(GPtrArray) lifted = g_ptr_array_new();
    for (const struct action *part = call; part; part = next_denied_part(part))
        if (was_denied_for(part, REASON_LIMIT) ? lifts_limit(trial, part)
                                               : !would_allow(trial, &trial->then, part))
            g_ptr_array_add(lifted, (gpointer)&part->joined);
    for (const struct action *part = call; lifted->len > 0 && part; part = next_denied_part(part))
        if (spend(trial, trial->with_denied, part).standing != BUDGET_KEPT)
            return;
    for (guint i = 0; i < lifted->len; i++)
        differences_add(&trial->candidate->result.newly_allowed, lifted->pdata[i],
                        (struct break_cause){ 0 });
}

static struct run_spending *new_spending(struct replay *replay, const struct template *draft)
{
    const struct run_spending_options options = { replay->run, &replay->task, draft,
                                                  .skew = DEFAULT_SKEW };
    return template_has_budgets(draft) ? run_spending_new(options, &replay->memory) : NULL;
}

void replay_draft(struct replay *replay, struct simulated_template *candidate)
{
    const struct run *run = replay->run;
    const struct template *own = replay->task.ceiling.template;
    const struct template *tried = candidate->baselines ? own : candidate->draft;
    struct trial trial = { replay,
                           candidate,
                           replay_ceiling(replay, tried),
                           replay_ceiling(replay, own),
                           new_spending(replay, candidate->draft),
                           new_spending(replay, candidate->draft) };
    if (candidate->baselines)
        trial.now.ceiling.registry = trial.now.after_transition.registry = candidate->baselines;
    const struct event *late = replay->is_successful && !candidate->baselines
                                   ? first_past_new_deadline(run, own, tried)
                                   : NULL;
    if (late)
        replay_note_break(replay, candidate, late, (struct break_cause){ .name = "expired" });
    for (size_t i = 0; i < run->action_count; i++) {
        const struct action *action = &run->actions[i];
        if (action->verdict != VERDICT_DENIED)
            try_undenied(&trial, action);
        else if (grants_could_lift(&trial.now, action))
            try_denied(&trial, action);
    }
}

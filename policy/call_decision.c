#include "policy/call_decision.h"

#include "event/url.h"
#include "policy/ratchet.h"
#include "policy/shell_ratchet.h"

/* Why a request is not surely allowed: REASON_RATCHET or REASON_NOT_GRANTED. */
static enum reason policy_denial(const struct policy_decision *decision)
{
    return decision->removed == MATCH_YES || decision->may_be_removed ? REASON_RATCHET
                                                                      : REASON_NOT_GRANTED;
}

/* The caller frees the result. */
static char *normal_form(const struct other_name *name)
{
    g_autofree char *valid = g_utf8_make_valid(name->resource, -1);
    return url_normalise(valid);
}

void policy_add_removals(GPtrArray *removes, const struct ceiling *ceiling,
                         const struct call_target *target)
{
    ratchet_add_removals(removes, ceiling, target->action, target->reading);
    const GArray *names = ceiling->template->rule_count > 0 ? target->other_names : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        const struct other_name *name = &g_array_index(names, struct other_name, i);
        g_autofree char *resource = normal_form(name);
        struct event action = *target->action;
        event_set_text(&action, FIELD_RESOURCE, resource);
        ratchet_add_removals(removes, ceiling, &action, name->reading);
    }
}

static struct request request_of_target(const struct ceiling *ceiling,
                                        const struct call_target *target)
{
    struct request request = request_of(target->action, ceiling->folders);
    request.is_file = target->is_file;
    request.has_doubtful_arguments = target->has_doubtful_arguments;
    return request;
}

/* A `deny` also matches a file under the name of any link to it. */
static struct policy_decision decide_target(const struct ceiling *ceiling,
                                            const struct call_target *target, struct moment now)
{
    struct request request = request_of_target(ceiling, target);
    const struct policy_decision decision = target->is_unresolved
                                                ? (struct policy_decision){ 0 }
                                                : policy_decide(ceiling, &request, now);
    const GArray *names = decision.has_deny && !decision.denied ? target->other_names : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        const struct other_name *name = &g_array_index(names, struct other_name, i);
        g_autofree char *resource = name->kind == NAME_OF_LINK ? normal_form(name) : NULL;
        if (!resource || g_strcmp0(resource, location_text(&request.resource)) == 0)
            continue;
        request.named_as = resource;
        const struct policy_decision linked = policy_decision_begin(ceiling, &request, now);
        if (linked.denied)
            return linked;
    }
    return decision;
}

/* Of several reasons to deny a call, the one that no further grant would lift comes first. */
static const struct call_target *find_denied(const struct call_target *targets, size_t count)
{
    const struct call_target *found = NULL;
    for (const struct call_target *target = targets; target < targets + count; target++) {
        if (target->decision.denied)
            return target;
        if (!found && target->decision.allowed != MATCH_YES)
            found = target;
    }
    return found;
}

/* The target that needs the highest approval, or NULL. */
static const struct call_target *find_unapproved(const struct call_target *targets, size_t count)
{
    const struct call_target *found = NULL;
    for (const struct call_target *target = targets; target < targets + count; target++) {
        if (!policy_user_may_approve(&target->decision))
            return target;
        if (!found && policy_needs_approval(&target->decision) != MATCH_NO)
            found = target;
    }
    return found;
}

static struct call_decision deny_for(const struct call_target *target)
{
    const struct policy_decision *decision = &target->decision;
    const enum reason reason = policy_denial(decision);
    return (struct call_decision){
        .denial = reason,
        .culprit = target,
        .is_unresolved =
            target->is_unresolved || (decision->allowed == MATCH_UNKNOWN && !decision->denied &&
                                      reason == REASON_NOT_GRANTED),
    };
}

/* A call while it is decided. */
struct pending_call {
    const struct task_state *state;
    struct call_target *targets;
    size_t count;
    struct moment now;
    struct line_ratchet line;
};

/* Decides again the parts that could pass on what the same line reads. */
static void decide_after_removal(struct pending_call *call, const GPtrArray *removes)
{
    const struct ceiling *ceiling = &call->state->ceiling;
    struct line_ratchet *line = &call->line;
    line->parts = arena_new(line->arena, const struct event *, call->count);
    for (line->part_count = 0; line->part_count < call->count; line->part_count++)
        line->parts[line->part_count] = call->targets[line->part_count].action;
    for (guint i = 0; i < removes->len; i++)
        line_ratchet_remove(
            line, ceiling,
            (size_t)((const struct grant *)removes->pdata[i] - ceiling->template->grants),
            call->targets[0].action);
    for (struct call_target *target = call->targets; target < call->targets + call->count; target++)
        if (line_ratchet_ceiling(line, target->action) == &line->after)
            target->decision = decide_target(&line->after, target, call->now);
}

/* Leaves the target's decision to the one grant that is charged for it. */
static struct shortfall charge_target(const struct pending_call *call, struct spending *trial,
                                      struct call_target *target, const char *request_id)
{
    const struct ceiling *own = line_ratchet_ceiling(&call->line, target->action);
    const struct ceiling *ceiling = own ? own : &call->state->ceiling;
    const struct request request = request_of_target(ceiling, target);
    struct event action = *target->action;
    event_set_text(&action, FIELD_REQUEST, request_id);
    const struct charge charge = spending_charge(trial, ceiling, &action, &request, call->now);
    if (charge.grant) {
        target->decision = policy_decision_begin(ceiling, &request, call->now);
        policy_decision_add(&target->decision, ceiling, charge.grant, MATCH_YES, &request,
                            call->now);
    }
    return charge.shortfall;
}

/* A denial for `limit`, or none. The call is to be recorded under that request, which may be NULL.
 */
static struct call_decision check_budgets(const struct pending_call *call, const char *request)
{
    if (!template_has_budgets(call->state->ceiling.template))
        return (struct call_decision){ 0 };
    g_autoptr(Spending) trial = spending_new_trial(call->state->spending, request);
    for (struct call_target *target = call->targets; target < call->targets + call->count;
         target++) {
        struct shortfall shortfall = charge_target(call, trial, target, request);
        if (!shortfall.grant)
            continue;
        /* The call's earlier targets are part of what it needs. */
        const int64_t spent =
            spending_of(call->state->spending, shortfall.grant->id).of[shortfall.measure];
        const int64_t left = MAX(0, shortfall.grant->budget.of[shortfall.measure] - spent);
        shortfall.needed += left - shortfall.left;
        shortfall.left = left;
        return (struct call_decision){ .denial = REASON_LIMIT,
                                       .culprit = target,
                                       .shortfall = shortfall };
    }
    return (struct call_decision){ 0 };
}

/* The budgets come before the approval, so that nobody is asked in vain. */
static struct call_decision decide_granted(const struct pending_call *pending, const char *params,
                                           bool can_ask)
{
    const struct event *first = pending->targets[0].action;
    struct call_decision call = check_budgets(pending, event_text(first, FIELD_REQUEST));
    if (call.denial || (call.culprit = find_unapproved(pending->targets, pending->count)) == NULL)
        return call;
    call.approval = approvals_find_unspent(&pending->state->approvals, event_component(first),
                                           params, pending->now.time);
    if (call.approval) { /* the call is then recorded under that request */
        const struct call_decision over = check_budgets(pending, call.approval);
        return over.denial ? over : call;
    }
    call.asks_user = can_ask && policy_user_may_approve(&call.culprit->decision);
    call.denial = call.asks_user ? REASON_UNKNOWN : REASON_APPROVAL;
    return call;
}

/* Whether a program may be given this argument: as a file to change, or as a page to read. */
static bool may_be_given(const struct ceiling *ceiling, const struct event *program,
                         const struct other_name *name, struct moment now)
{
    g_autofree char *resource = normal_form(name);
    struct event target = *program;
    event_set_text(&target, FIELD_RESOURCE, resource);
    event_set_number(&target, FIELD_EFFECT,
                     g_str_has_prefix(resource, "file:") ? EFFECT_UPDATE : EFFECT_READ);
    struct request request = request_of(&target, ceiling->folders);
    if (policy_decide(ceiling, &request, now).without_approval == MATCH_YES)
        return true;
    /* A folder's own name, such as the dot in `ruff check .`, stands for what is in it. */
    g_autofree char *inside = g_strconcat(resource, "/*", NULL);
    const bool is_denied = policy_forbids(ceiling, &request);
    request.resource = location_of(inside);
    request.part = PART_TARGET;
    return !is_denied && policy_decide(ceiling, &request, now).without_approval == MATCH_YES;
}

/* `unknown_targets` trusts a program, but not with an argument that looks like a place which the
 * task may not touch. */
static void check_arguments(const struct ceiling *ceiling, struct call_target *targets,
                            size_t count, struct moment now)
{
    const GArray *names = targets[0].other_names;
    const struct event *program = NULL;
    for (size_t i = 0; !program && i < count; i++)
        program = event_has_unknown_targets(targets[i].action) ? targets[i].action : NULL;
    bool is_doubtful = false;
    for (guint i = 0; program && names && !is_doubtful && i < names->len; i++) {
        const struct other_name *name = &g_array_index(names, struct other_name, i);
        is_doubtful = name->kind == NAME_MENTIONED && !may_be_given(ceiling, program, name, now);
    }
    for (size_t i = 0; i < count; i++)
        targets[i].has_doubtful_arguments = is_doubtful;
}

struct call_decision policy_decide_call(const struct task_state *state, struct call_target *targets,
                                        size_t count, const char *params, bool can_ask, int64_t now)
{
    const struct ceiling *ceiling = &state->ceiling;
    if (!task_is_running(state, now))
        return (struct call_decision){ .denial = REASON_EXPIRED };
    /* Only a start may choose what is enforced. */
    if (state->dispatch != state->start || !ceiling->template)
        return (struct call_decision){ .denial = REASON_NOT_GRANTED };
    if (ceiling->template->confines_shell)
        check_arguments(ceiling, targets, count, moment_now(now));
    for (size_t i = 0; i < count; i++)
        targets[i].decision = decide_target(ceiling, &targets[i], moment_now(now));
    const struct call_target *denied = find_denied(targets, count);
    if (denied)
        return deny_for(denied);

    g_autoptr(GPtrArray) removes = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        policy_add_removals(removes, ceiling, &targets[i]);
    g_auto(Arena) arena = { 0 };
    struct pending_call pending = { state, targets, count, moment_now(now), { .arena = &arena } };
    if (removes->len > 0)
        decide_after_removal(&pending, removes);
    if ((denied = find_denied(targets, count)) != NULL)
        return deny_for(denied);

    struct call_decision call = decide_granted(&pending, params, can_ask);
    call.removes = g_steal_pointer(&removes);
    return call;
}

struct call_decision policy_decide_by_baselines(const struct task_state *state,
                                                struct call_target *targets, size_t count)
{
    const struct ceiling bare = { .folders = state->ceiling.folders,
                                  .registry = state->ceiling.registry };
    for (size_t i = 0; i < count; i++)
        targets[i].decision = decide_target(&bare, &targets[i], moment_now(0));
    const struct call_target *denied = find_denied(targets, count);
    return denied && denied->decision.denied ? deny_for(denied) : (struct call_decision){ 0 };
}

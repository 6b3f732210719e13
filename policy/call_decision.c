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

/* A `deny` also matches a file under the name of any link to it. */
static struct policy_decision decide_target(const struct ceiling *ceiling,
                                            const struct call_target *target, struct moment now)
{
    struct request request = request_of(target->action, ceiling->folders);
    request.is_file = target->is_file;
    request.has_doubtful_arguments = target->has_doubtful_arguments;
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

/* Decides again the parts that could pass on what the same line reads. */
static void decide_after_removal(const struct ceiling *ceiling, const GPtrArray *removes,
                                 struct call_target *targets, size_t count, struct moment now)
{
    g_autofree struct grant_status *grants =
        g_memdup2(ceiling->grants, ceiling->count * sizeof *grants);
    struct ceiling after = *ceiling;
    after.grants = grants;
    for (guint i = 0; i < removes->len; i++)
        ceiling_status(&after, removes->pdata[i])->removed_by = targets[0].action;
    g_autofree const struct event **parts = g_new(const struct event *, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = targets[i].action;
    for (size_t i = 0; i < count; i++)
        if (shell_part_follows_ratchet(ceiling, parts[i], parts, count))
            targets[i].decision = decide_target(&after, &targets[i], now);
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
    const bool is_denied = policy_decision_begin(ceiling, &request, now).denied;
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
    if (removes->len > 0)
        decide_after_removal(ceiling, removes, targets, count, moment_now(now));
    if ((denied = find_denied(targets, count)) != NULL)
        return deny_for(denied);

    struct call_decision call = { .culprit = find_unapproved(targets, count),
                                  .removes = g_steal_pointer(&removes) };
    if (!call.culprit)
        return call;
    call.approval =
        approvals_find_unspent(&state->approvals, event_component(targets[0].action), params, now);
    call.asks_user = !call.approval && can_ask && policy_user_may_approve(&call.culprit->decision);
    call.denial = call.approval || call.asks_user ? REASON_UNKNOWN : REASON_APPROVAL;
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

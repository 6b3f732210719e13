/* What needs a person's approval has one, and is what that person saw. Both rules make the same
 * match of uses to approvals, and each reports its own kind of fault. */
#include "event/resource_key.h"
#include "query/audit/layer_request.h"

/* Each use is compared with each approval of its request. */
enum {
    REQUEST_APPROVALS_MAX = 256
};

/* An event that was sent twice agrees with itself in these. */
#define SAME_CALL_FIELDS (COMPARED_FIELDS | FIELD_BIT(FIELD_COMPONENT))

enum fault {
    FAULT_MISSING,
    FAULT_MISMATCH,
};

static const char *const shortfalls[] = {
    [FIT_NONE] = "without an approval",
    [FIT_REFUSED] = "though approval was not given, or was withdrawn",
    [FIT_LATE] = "before it was approved",
    [FIT_EXPIRED] = "after its approval expired",
    [FIT_SPENT] = "again, on an approval that was already used",
    [FIT_UNBOUND] = "on an approval that is bound to no parameters",
    [FIT_DIFFERENT] = "with other parameters than were approved",
};

/* One action, and the approvals of its request. */
struct approval_check {
    const struct audit_context *context;
    enum fault fault;
    const struct action *action;
    bool is_required;
    const GPtrArray *answers; /* or NULL */
    bool *is_spent;           /* for each component, for each answer */
};

static size_t answer_count(const struct approval_check *check)
{
    return check->answers ? check->answers->len : 0;
}

/* A success spends the approval that it matched. True if it made a finding. */
static bool judge_use(struct approval_check *check, struct approval_use use)
{
    const struct event *event = use.reported.event;
    bool *is_spent = check->is_spent + event_component(event) * answer_count(check);
    use.is_spent = is_spent;
    const struct approval_match match = approval_match(check->answers, &use);
    const enum approval_fit best = match.fit;
    if (best == FIT_DIFFERENT && !check->is_required &&
        !answer_concerns(match.approval, use.params))
        return false; /* another call under the same id */
    if ((best >= FIT_UNCOMPARED || best == FIT_UNBOUND) &&
        event_number(event, FIELD_OUTCOME) == OUTCOME_SUCCESS)
        is_spent[match.position] = true;
    if (check->fault == FAULT_MISMATCH && best == FIT_UNCOMPARED) {
        audit_not_checked(check->context, "an approved action does not report its params");
        return false;
    }
    if (check->fault == FAULT_MISSING || best > FIT_SPENT)
        audit_judged(check->context);
    const bool is_fault =
        check->fault == FAULT_MISSING
            ? best <= FIT_SPENT
            : best == FIT_DIFFERENT || (best == FIT_UNBOUND && check->is_required);
    if (is_fault)
        audit_find_action(
            check->context, check->action,
            CITE(match.approval, best == FIT_REFUSED ? match.refusal : NULL), "%s was allowed %s",
            layer_request_text(check->context, &check->action->joined), shortfalls[best]);
    return is_fault;
}

/* A success is a use at its component. An action without one is a use at its last step, since an
 * earlier layer may allow it before a later one asks. */
static void judge_uses(struct approval_check *check)
{
    const size_t count = check->action->event_count;
    g_autofree const struct event **events =
        g_memdup2(check->action->events, count * sizeof(const struct event *));
    qsort((void *)events, count, sizeof(const struct event *), record_pointers_by_time);
    const char *params = NULL; /* for a use that names none: the latest before it, else the next */
    for (size_t i = 0; i < count && !params; i++)
        params = event_refuses(events[i]) ? NULL : event_text(events[i], FIELD_PARAMS);

    const struct event *pending[COMPONENT_COUNT] = { 0 };
    const int64_t skew = check->context->skew;
    struct approval_use use = { 0 };
    bool has_succeeded = false;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = events[i];
        if (!layer_lets_through(check->action, event) ||
            (i > 0 && events_agree(event, events[i - 1], SAME_CALL_FIELDS)))
            continue;
        if (event_has(event, FIELD_PARAMS))
            params = event_text(event, FIELD_PARAMS);
        const struct event **allowed = &pending[event_component(event)];
        use = (struct approval_use){ .allowed = moment_of_event(*allowed ? *allowed : event, skew),
                                     .reported = moment_of_event(event, skew),
                                     .component = event_component(event),
                                     .params = params };
        const bool opens = event_has(event, FIELD_DECISION) && !event_has(event, FIELD_OUTCOME);
        *allowed = opens ? event : NULL;
        const bool succeeded = event_number(event, FIELD_OUTCOME) == OUTCOME_SUCCESS;
        has_succeeded |= succeeded;
        if (succeeded && judge_use(check, use))
            return;
    }
    if (use.reported.event && !has_succeeded)
        judge_use(check, use);
}

/* The grant that the layer names, else all that the task held then. A request that none of those
 * covers is judged by the grants that the ratchet has removed. A call that was left to its user,
 * and ran, needs nothing more where its user may approve it. */
static enum match request_needs_approval(const struct task_state *task, const struct action *action,
                                         const struct event *asked, struct moment moment)
{
    const struct ceiling *ceiling = &task->ceiling;
    const struct request request = request_of(asked, ceiling->folders);
    const struct moment dispatched = moment_as_dispatched(action);
    const struct grant *named = grant_named_by(task, asked);
    struct policy_decision decision = named ? policy_decision_begin(ceiling, &request, dispatched)
                                            : policy_decide(ceiling, &request, moment);
    if (named)
        policy_decision_add(&decision, ceiling, named, MATCH_YES, &request, dispatched);
    if (decision.allowed == MATCH_NO && decision.transition)
        decision = policy_decide(ceiling, &request, dispatched);
    if (event_attr(&action->joined, ASKED_ATTR) && policy_user_may_approve(&decision))
        return MATCH_NO;
    return policy_needs_approval(&decision);
}

/* Beside a `deny`, what cannot be read needs approval under any grant. */
static bool may_need_approval(const struct ceiling *ceiling, const struct event *joined)
{
    if (shell_part_of(joined) == PART_UNREADABLE || event_has_unknown_targets(joined))
        return true;
    for (size_t i = 0; i < ceiling->count; i++)
        if (ceiling->template->grants[i].approval)
            return true;
    return false;
}

static enum match needs_approval(const struct audit_context *context, const struct action *action)
{
    if (!may_need_approval(&context->task->ceiling, &action->joined))
        return MATCH_NO;
    const struct moment moment =
        moment_of_action(action->events, action->event_count, context->skew);
    enum match need = MATCH_NO;
    for (size_t i = 0; i < action->event_count && need != MATCH_YES; i++) {
        if (!layer_lets_through(action, action->events[i]))
            continue;
        const struct event asked = layer_request(action, action->events[i]);
        const enum match match = request_needs_approval(context->task, action, &asked, moment);
        need = MAX(need, match);
    }
    return need;
}

/* The repeats of an action share its approvals, but each target of one call has its own use. */
static bool *spent_by_repeats(GHashTable *spent, const struct approval_check *check)
{
    const field_set names = FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_OPERATION) |
                            FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT) |
                            FIELD_BIT(FIELD_COMMAND);
    const struct event *joined = &check->action->joined;
    uint64_t key =
        event_has(joined, FIELD_COMMAND) ? (uint64_t)event_number(joined, FIELD_EFFECT) : 0;
    FOR_EACH_FIELD(id, names)
        key = key_combine(key, text_key_of(joined, id));
    if (!g_hash_table_contains(spent, GSIZE_TO_POINTER(key)))
        g_hash_table_insert(spent, GSIZE_TO_POINTER(key),
                            g_new0(bool, COMPONENT_COUNT *answer_count(check) + 1));
    return g_hash_table_lookup(spent, GSIZE_TO_POINTER(key));
}

static void judge(struct approval_check *check, GHashTable *spent)
{
    check->answers = approvals_of(&check->context->task->approvals,
                                  event_text(&check->action->joined, FIELD_REQUEST));
    if (check->fault == FAULT_MISMATCH && !check->answers)
        return;
    const enum match need = needs_approval(check->context, check->action);
    check->is_required = need == MATCH_YES;
    if (check->fault == FAULT_MISSING && !check->is_required) {
        if (need == MATCH_UNKNOWN)
            audit_not_checked(check->context,
                              "a tunnel or removed text hides whether approval was needed");
        else
            audit_judged(check->context);
        return;
    }
    if (answer_count(check) > REQUEST_APPROVALS_MAX) {
        audit_not_checked(check->context, "a request has more than 256 approvals");
        return;
    }
    check->is_spent = spent_by_repeats(spent, check);
    judge_uses(check);
}

static void check_run(const struct audit_context *context, enum fault fault)
{
    const struct run *run = context->run;
    g_autoptr(GHashTable) spent = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < run->action_count; i++) {
        if (run->actions[i].verdict != VERDICT_ALLOWED)
            continue;
        if (fault == FAULT_MISSING && !ceiling_is_known(context->task)) {
            audit_not_checked(context, WHY_NO_TEMPLATE);
            return;
        }
        if (run->actions[i].is_imported && !action_used_ceiling(context->task, &run->actions[i]))
            continue;
        struct approval_check check = { .context = context,
                                        .fault = fault,
                                        .action = &run->actions[i] };
        judge(&check, spent);
    }
}

static void check_missing(const struct audit_context *context)
{
    check_run(context, FAULT_MISSING);
}

static void check_mismatch(const struct audit_context *context)
{
    check_run(context, FAULT_MISMATCH);
}

const struct audit_rule approval_missing_rule = {
    .name = "approval-missing",
    .promise = "Each use of a grant that needs approval has a valid approval of its own.",
    .fields = LAYER_REQUEST_FIELDS | (APPROVAL_FIELDS & ~LAYER_REQUEST_FIELDS),
    .check = check_missing,
};

const struct audit_rule approval_mismatch_rule = {
    .name = "approval-mismatch",
    .promise = "What is carried out has the parameters that a person approved.",
    .fields = LAYER_REQUEST_FIELDS | (APPROVAL_FIELDS & ~LAYER_REQUEST_FIELDS),
    .check = check_mismatch,
};

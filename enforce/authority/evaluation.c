#include "enforce/authority/evaluation.h"

#include "enforce/decision_records.h"
#include "policy/call_decision.h"
#include "policy/ratchet.h"
#include "query/audit/private_address.h"

#define SUBJECT_TYPE_ATTR "subject_type"
#define SUBJECT_ATTR "subject"

static void deny(struct evaluation *evaluation, enum reason reason, const char *message)
{
    event_set_number(evaluation->action, FIELD_DECISION, DECISION_DENY);
    event_set_number(evaluation->action, FIELD_REASON, reason);
    evaluation->message = message;
}

static void record_action(const struct evaluation *evaluation, struct authority *authority)
{
    authority_record(authority, (const struct event *[]){ evaluation->action }, 1);
}

static bool subject_is(const struct evaluation *evaluation, const char *type)
{
    return g_str_equal(evaluation->subject_type, type);
}

/* A limited asker's record must not join a task that is, or later becomes, someone else's. So
 * nothing by which it could be attributed stays in its field. */
static void deny_unknown(struct evaluation *evaluation, const struct asker *asker,
                         struct arena *arena)
{
    struct event *action = evaluation->action;
    const bool is_task = subject_is(evaluation, SUBJECT_TASK);
    const bool has_known_type = is_task || subject_is(evaluation, SUBJECT_CREDENTIAL);
    if (has_known_type && !asker->may_ask_about) {
        event_set_text(action, is_task ? FIELD_TASK : FIELD_CREDENTIAL, evaluation->subject);
    } else {
        event_append_attr(action, SUBJECT_ATTR, evaluation->subject, arena);
        event_append_attr(action, SUBJECT_TYPE_ATTR, evaluation->subject_type, arena);
        event_set_text(action, FIELD_PRINCIPAL, asker->principal);
        event_unset(action, FIELD_TRACE_ID);
        event_unset(action, FIELD_SPAN_ID);
        event_unset(action, FIELD_PARENT_SPAN_ID);
    }
    deny(evaluation, REASON_OTHER,
         !has_known_type ? "the subject's type must be \"task\" or \"credential\""
         : is_task       ? "the task is unknown"
                         : "the credential is unknown, or is that of several tasks");
}

/* A request that was approved stands for its one approved use. Another decision under that id
 * would spend the approval, or make the use look denied. */
static void avoid_approved_request(struct event *action, const struct task_state *state,
                                   struct arena *arena)
{
    if (approvals_latest(&state->approvals, event_text(action, FIELD_REQUEST)) != DECISION_ALLOW)
        return;
    g_autofree char *fresh = g_uuid_string_random();
    event_set_text(action, FIELD_REQUEST, arena_strdup(arena, fresh));
}

/* A request of unknown effect may read what it names. */
static enum reading reading_of_action(const struct event *action)
{
    const enum effect effect = (enum effect)event_number(action, FIELD_EFFECT);
    return reading_of(event_text(action, FIELD_OPERATION), effect ? effect : EFFECT_READ);
}

/* What the reason alone does not say, or NULL. */
static const char *explain_denial(const struct call_decision *decision,
                                  const struct task_state *state, const struct event *action)
{
    if (decision->is_unresolved)
        return "it is not certain what the request names";
    if (decision->denial == REASON_APPROVAL &&
        approvals_refuse(&state->approvals, event_text(action, FIELD_PARAMS)))
        return "a person has refused the request";
    if (decision->denial == REASON_EXPIRED && state->end && end_stopped_by(state->end))
        return "a person has stopped the task";
    if (decision->denial == REASON_NOT_GRANTED && !decision->culprit)
        return "the task's start names no registered template";
    const struct grant *entry = decision->culprit ? decision->culprit->decision.denial : NULL;
    return entry ? entry->why : NULL;
}

static void take_decision(struct evaluation *evaluation, const struct task_state *state,
                          const struct call_decision *decision, const struct call_target *target,
                          struct arena *arena)
{
    struct event *action = evaluation->action;
    const struct grant *rule = call_decision_rule(decision, target);
    event_set_text(action, FIELD_RULE, rule ? arena_strdup(arena, rule->id) : NULL);
    if (decision->denial)
        deny(evaluation, decision->denial,
             arena_strdup(arena, explain_denial(decision, state, action)));
    else if (event_has(action, FIELD_ADDRESS) && reaches_private_address(state, action) != MATCH_NO)
        deny(evaluation, REASON_OTHER,
             "the address is no IP address, or is private and the grant is not marked so");
}

static struct event event_beside(const struct event *action, enum kind kind)
{
    struct event event = *action;
    event.present &= FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SENDER) |
                     FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_TASK);
    event_set_number(&event, FIELD_KIND, kind);
    event_set_number(&event, FIELD_TIME, MAX(g_get_real_time(), event_time(action)));
    return event;
}

static void record_with_transition(struct evaluation *evaluation, struct authority *authority,
                                   const struct task_state *state, const GPtrArray *removes,
                                   struct arena *arena)
{
    const struct event *action = evaluation->action;
    struct event transition = event_beside(action, KIND_RATCHET);
    struct event ack = event_beside(action, KIND_RATCHET_ACK);
    event_set_text(&transition, FIELD_REQUEST, event_text(action, FIELD_REQUEST));
    evaluation->turned_to = transition_fill(&transition, &ack, state, removes, arena);
    authority_record(authority, (const struct event *[]){ action, &transition, &ack }, 3);
}

/* Returns the grants that the ratchet removes if it is allowed, or NULL. The caller frees them. */
static GPtrArray *judge(struct evaluation *evaluation, const struct task_state *state,
                        struct arena *arena)
{
    struct event *action = evaluation->action;
    /* The budgets count it as it will be recorded if it is allowed. */
    event_set_number(action, FIELD_DECISION, DECISION_ALLOW);
    event_set_number(action, FIELD_RATCHET, state->ratchet);
    struct call_target target = { .action = action, .reading = reading_of_action(action) };
    const struct call_decision decision = policy_decide_call(
        state, &target, 1, event_text(action, FIELD_PARAMS), false, event_time(action));
    take_decision(evaluation, state, &decision, &target, arena);
    if (!event_is_denied(action) && decision.approval)
        event_set_text(action, FIELD_REQUEST, arena_strdup(arena, decision.approval));
    return decision.removes;
}

static bool fires_a_rule(const struct ceiling *ceiling, const struct event *action)
{
    g_autoptr(GPtrArray) removes = g_ptr_array_new();
    ratchet_add_removals(removes, ceiling, action, reading_of_action(action));
    return removes->len > 0;
}

/* A harness turns the ratchet before its call runs, so the protected request itself must not meet
 * that transition. A call that reads or sends more could pass on what it reads, and so meets it, as
 * does any call once there has been another. The result borrows. */
static struct task_state state_of_call(const struct task_state *state, const struct open_call *call,
                                       const struct event *asked, struct arena *arena)
{
    const GPtrArray *transitions = state->transitions;
    const struct event *last = transitions->len ? transitions->pdata[transitions->len - 1] : NULL;
    if (!last || !call->is_sole || !state->ceiling.template ||
        state->ratchet != call->ratchet + 1 ||
        g_strcmp0(event_text(last, FIELD_REQUEST), call->request) != 0)
        return *state;
    struct task_state before = *state;
    before.ratchet = call->ratchet;
    before.ceiling = ceiling_at_dispatch(state->ceiling.template, state->start, arena);
    before.ceiling.registry = state->ceiling.registry;
    for (guint i = 0; i + 1 < transitions->len; i++)
        ceiling_apply_transition(&before.ceiling, transitions->pdata[i]);
    return call->is_labelled || fires_a_rule(&before.ceiling, asked) ? before : *state;
}

static void record_judged(struct evaluation *evaluation, struct authority *authority,
                          const struct task_state *state, GPtrArray *removes, struct arena *arena)
{
    for (guint i = removes ? removes->len : 0; i-- > 0;)
        if (ceiling_status(&state->ceiling, removes->pdata[i])->removed_by)
            g_ptr_array_remove_index(removes, i);
    if (!event_is_denied(evaluation->action) && removes && removes->len > 0)
        record_with_transition(evaluation, authority, state, removes, arena);
    else
        record_action(evaluation, authority);
}

static bool is_approved_as_another(const struct event *action, const struct task_state *state)
{
    const GPtrArray *answers = approvals_of(&state->approvals, event_text(action, FIELD_REQUEST));
    return answers &&
           !events_agree(action, answers->pdata[answers->len - 1], FIELD_BIT(FIELD_PARAMS));
}

/* Allows and records the request as part of a harness's call, whose use of a budget it then
 * shares. False, with nothing changed, if it is of no call or would be denied. */
static bool join_call(struct evaluation *evaluation, struct authority *authority,
                      const struct live_task *task, struct arena *arena)
{
    const struct event asked = *evaluation->action;
    const struct open_call *call =
        open_calls_find(task->open_calls, &asked,
                        evaluation->may_join_call ? NULL : event_text(&asked, FIELD_REQUEST));
    if (!call)
        return false;
    event_set_text(evaluation->action, FIELD_REQUEST, arena_strdup(arena, call->request));
    const struct task_state state = state_of_call(&task->state, call, &asked, arena);
    g_autoptr(GPtrArray) removes = judge(evaluation, &state, arena);
    if (event_is_denied(evaluation->action)) {
        *evaluation->action = asked;
        evaluation->message = NULL;
        return false;
    }
    /* The call's approval is of its arguments, and says nothing of this request's own digest. */
    if (is_approved_as_another(evaluation->action, &task->state))
        event_unset(evaluation->action, FIELD_PARAMS);
    record_judged(evaluation, authority, &task->state, removes, arena);
    return true;
}

static void decide_in_task(struct evaluation *evaluation, struct authority *authority,
                           const struct live_task *task, struct arena *arena)
{
    if (join_call(evaluation, authority, task, arena))
        return;
    avoid_approved_request(evaluation->action, &task->state, arena);
    g_autoptr(GPtrArray) removes = judge(evaluation, &task->state, arena);
    record_judged(evaluation, authority, &task->state, removes, arena);
}

bool evaluation_decide(struct evaluation *evaluation, struct authority *authority,
                       const struct asker *asker, struct arena *arena, GError **error)
{
    const bool is_credential = subject_is(evaluation, SUBJECT_CREDENTIAL);
    struct credential_holder holder = { 0 };
    if (subject_is(evaluation, SUBJECT_TASK) &&
        !(holder.task = authority_task(authority, evaluation->subject, asker->tenant, error)))
        return false;
    if (is_credential &&
        !authority_find_holder(authority, evaluation->subject, asker->tenant, &holder, error))
        return false;
    const struct live_task *task = holder.task;

    struct event *action = evaluation->action;
    event_set_number(action, FIELD_TIME, g_get_real_time());
    event_set_text(action, FIELD_SENDER, asker->name);
    event_set_text(action, FIELD_SOURCE, asker->name);
    event_set_text(action, FIELD_TENANT, asker->tenant);
    event_append_attr(action, AUTHZEN_ATTR, "yes", arena);
    if (!task || !task->state.start ||
        (asker->may_ask_about && !asker->may_ask_about(task, asker->context))) {
        deny_unknown(evaluation, asker, arena);
        record_action(evaluation, authority);
        return true;
    }
    event_set_text(action, FIELD_TASK, arena_strdup(arena, task->id));
    event_set_text(action, FIELD_TENANT, arena_strdup(arena, task->tenant));
    event_set_text(action, FIELD_CREDENTIAL, is_credential ? evaluation->subject : NULL);
    if (holder.has_expired) {
        event_set_number(action, FIELD_RATCHET, task->state.ratchet);
        avoid_approved_request(action, &task->state, arena);
        deny(evaluation, REASON_EXPIRED, "the credential has expired");
        record_action(evaluation, authority);
    } else {
        decide_in_task(evaluation, authority, task, arena);
    }
    return true;
}

#include "enforce/authority/evaluation.h"

#include "enforce/decision_records.h"
#include "policy/call_decision.h"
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

static void decide_in_task(struct evaluation *evaluation, struct authority *authority,
                           const struct task_state *state, struct arena *arena)
{
    struct event *action = evaluation->action;
    /* The budgets count it as it will be recorded if it is allowed. */
    event_set_number(action, FIELD_DECISION, DECISION_ALLOW);
    struct call_target target = { .action = action, .reading = reading_of_action(action) };
    const struct call_decision decision = policy_decide_call(
        state, &target, 1, event_text(action, FIELD_PARAMS), false, event_time(action));
    g_autoptr(GPtrArray) removes = decision.removes;
    take_decision(evaluation, state, &decision, &target, arena);
    const bool is_allowed = !event_is_denied(action);
    if (is_allowed && decision.approval)
        event_set_text(action, FIELD_REQUEST, arena_strdup(arena, decision.approval));
    if (is_allowed && removes && removes->len > 0)
        record_with_transition(evaluation, authority, state, removes, arena);
    else
        record_action(evaluation, authority);
}

bool evaluation_decide(struct evaluation *evaluation, struct authority *authority,
                       const struct asker *asker, struct arena *arena, GError **error)
{
    const bool is_credential = subject_is(evaluation, SUBJECT_CREDENTIAL);
    struct credential_holder holder = { 0 };
    if (subject_is(evaluation, SUBJECT_TASK))
        holder.task = evaluation->subject;
    if (is_credential &&
        !authority_find_holder(authority, evaluation->subject, asker->tenant, &holder, error))
        return false;
    const struct live_task *task =
        holder.task ? authority_task(authority, holder.task, error) : NULL;
    if (holder.task && !task)
        return false;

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
    event_set_text(action, FIELD_TASK, arena_strdup(arena, holder.task));
    event_set_text(action, FIELD_CREDENTIAL, is_credential ? evaluation->subject : NULL);
    event_set_number(action, FIELD_RATCHET, task->state.ratchet);
    avoid_approved_request(action, &task->state, arena);
    if (holder.has_expired) {
        deny(evaluation, REASON_EXPIRED, "the credential has expired");
        record_action(evaluation, authority);
    } else {
        decide_in_task(evaluation, authority, &task->state, arena);
    }
    return true;
}

/* What may still be allowed once a ratchet has turned. */
#include "base/hash_table.h"
#include "query/audit/layer_request.h"
#include "query/audit/log_order.h"
#include "query/call_ceiling.h"

#include <inttypes.h>

static struct moment moment_of(const struct audit_context *context, const struct action *action)
{
    return moment_of_action(action->events, action->event_count, context->skew);
}

static void judge_removed(const struct audit_context *context, struct call_ceiling *calls,
                          const struct action *action)
{
    const struct moment moment = moment_of(context, action);
    const struct ceiling *own = call_ceiling_for(calls, &context->task->ceiling, action);
    for (size_t i = 0; i < action->event_count; i++) {
        if (!layer_lets_through(action, action->events[i]))
            continue;
        const struct event asked = layer_request(action, action->events[i]);
        const struct request request = request_of(&asked, context->task->ceiling.folders);
        const struct policy_decision decision =
            policy_decide(own ? own : &context->task->ceiling, &request, moment);
        if (decision.allowed == MATCH_NO && decision.removed == MATCH_YES) {
            audit_find_action(
                context, action, CITE(decision.transition),
                "%s was allowed%s after the ratchet removed every grant that covers it%s",
                layer_request_text(context, &asked), offline_words(action),
                event_is_offline(decision.transition) ? ", at a harness that was offline" : "");
            return;
        }
        if (decision.transition && decision.allowed != MATCH_YES && !decision.may_be_removed)
            audit_not_checked(context, WHY_MATCH_UNKNOWN);
        if (decision.allowed != MATCH_YES && decision.may_be_removed &&
            event_is_offline(moment.event))
            audit_not_checked(context, "an offline call may have come after its grant was removed");
    }
}

static void note_missing_transition(const struct audit_context *context, int64_t highest)
{
    for (size_t i = 0; i < context->run->action_count; i++) {
        if (event_ratchet(moment_of(context, &context->run->actions[i]).event) > highest) {
            audit_not_checked(context, "an action names a version whose transition is missing");
            return;
        }
    }
}

static void check_after_ratchet(const struct audit_context *context)
{
    const GPtrArray *transitions = context->task->transitions;
    if (transitions->len > 0 && !context->task->ceiling.template) {
        audit_not_checked(context, WHY_NO_TEMPLATE);
        return;
    }
    bool has_removals = false;
    int64_t highest = 0;
    for (guint i = 0; i < transitions->len; i++) {
        highest = MAX(highest, transition_rank(transitions->pdata[i]));
        if (event_has(transitions->pdata[i], FIELD_GRANTS))
            has_removals = true;
        else
            audit_not_checked(context, "a transition does not say which grants it removed");
    }
    note_missing_transition(context, highest);
    if (!has_removals)
        return;
    audit_judged(context);
    struct call_ceiling calls = { .arena = context->arena };
    for (size_t i = 0; i < context->run->action_count; i++)
        if (action_used_ceiling(context->task, &context->run->actions[i]))
            judge_removed(context, &calls, &context->run->actions[i]);
}

const struct audit_rule after_ratchet_rule = {
    .name = "after-ratchet",
    .promise = "Nothing is allowed under a grant that a ratchet has removed.",
    .fields = LAYER_REQUEST_FIELDS,
    .check = check_after_ratchet,
};

/* An outcome is only a late report if its component decided in another event, or if it is that of
 * the request whose response a transition held back. */
static bool is_allowing(const struct event *event, const bool decided[COMPONENT_COUNT],
                        GHashTable *triggers)
{
    const char *request = event_text(event, FIELD_REQUEST);
    const bool has_outcome = event_has(event, FIELD_OUTCOME);
    if (event_refuses(event) ||
        (has_outcome && request && g_hash_table_contains(triggers, request)))
        return false;
    return event_has(event, FIELD_DECISION) || (has_outcome && !decided[event_component(event)]);
}

static void judge_stale(const struct audit_context *context, const struct action *action,
                        const struct ratchet_index *acks, GHashTable *triggers)
{
    bool decided[COMPONENT_COUNT] = { 0 };
    for (size_t i = 0; i < action->event_count; i++)
        if (event_number(action->events[i], FIELD_DECISION) == DECISION_ALLOW)
            decided[event_component(action->events[i])] = true;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (event_is_imported(event) || event_is_offline(event) ||
            !is_allowing(event, decided, triggers))
            continue;
        const struct reached ack = ratchet_index_reached(
            acks, event_component(event), event_ratchet(event) + 1, event, context->skew);
        if (!was_reached_before(ack, event))
            continue;
        if (!event_has(event, FIELD_RATCHET)) {
            audit_not_checked(context, "an action does not say which version it was allowed under");
            continue;
        }
        const struct event asked = layer_request(action, event);
        audit_find(context, CITE(event, ack.record),
                   "the %s allowed %s under ratchet version %" PRId64
                   " after it acknowledged version %" PRId64,
                   event_choice(event, FIELD_COMPONENT), layer_request_text(context, &asked),
                   event_ratchet(event), event_ratchet(ack.record));
    }
}

static void check_stale_ratchet(const struct audit_context *context)
{
    const struct run *run = context->run;
    g_autoptr(GHashTable) triggers = string_map_new(NULL, NULL);
    for (guint i = 0; i < context->task->transitions->len; i++) {
        const char *request = event_text(context->task->transitions->pdata[i], FIELD_REQUEST);
        if (request)
            g_hash_table_add(triggers, (gpointer)request);
    }
    bool has_acks = false;
    for (size_t i = 0; i < run->record_count; i++)
        has_acks |= event_is_reported(run->records[i], KIND_RATCHET_ACK) &&
                    event_has(run->records[i], FIELD_RATCHET);
    if (!has_acks)
        return;
    audit_judged(context);
    g_autoptr(RatchetIndex) acks =
        ratchet_index_new(run->records, run->record_count, KIND_RATCHET_ACK);
    for (size_t i = 0; i < run->action_count; i++)
        judge_stale(context, &run->actions[i], acks, triggers);
}

const struct audit_rule stale_ratchet_rule = {
    .name = "stale-ratchet",
    .promise =
        "A component that has acknowledged a ratchet version never allows under an older one.",
    .check = check_stale_ratchet,
};

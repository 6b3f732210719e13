/* What may still be allowed once a ratchet has turned. */
#include "base/hash_table.h"
#include "query/audit/ceiling.h"
#include "query/audit/ratchet_index.h"

#include <inttypes.h>

struct removals {
    const struct audit_context *context;
    struct ceiling ceiling;
    GHashTable *by_grant; /* the first transition that removed each */
    struct ratchet_index *acks;
};

static int64_t rank_of(const struct event *transition)
{
    return event_has(transition, FIELD_RATCHET) ? version_of(transition) : INT64_MAX;
}

static void file_removals(const struct removals *removals, const struct event *transition)
{
    FOR_EACH_ITEM(id, transition, FIELD_GRANTS) {
        const struct grant *grant = template_grant(removals->context->template, id);
        const struct event *known = g_hash_table_lookup(removals->by_grant, grant);
        if (!known || rank_of(transition) < rank_of(known) ||
            (rank_of(transition) == rank_of(known) &&
             records_compare_by_time(transition, known) < 0))
            g_hash_table_insert(removals->by_grant, (gpointer)grant, (gpointer)transition);
    }
}

/* A version says more than a clock, and the version of a layer that went along says most. */
static int weight_of(const struct event *event)
{
    return (event_has(event, FIELD_RATCHET) ? 2 : 0) + (event_refuses(event) ? 0 : 1);
}

/* The event that places an action among the transitions: that of the highest version, else the
 * earliest, so that a call in flight is not blamed for ending late. */
static const struct event *moment_of(const struct action *action)
{
    const struct event *best = action->events[0];
    for (size_t i = 1; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        int64_t lead = weight_of(event) - weight_of(best);
        lead = lead ? lead : version_of(event) - version_of(best);
        if (lead > 0 || (lead == 0 && records_compare_by_time(event, best) < 0))
            best = event;
    }
    return best;
}

static bool follows(const struct removals *removals, const struct event *moment,
                    const struct event *transition)
{
    const char *trigger = event_text(transition, FIELD_REQUEST);
    if (trigger && g_strcmp0(trigger, event_text(moment, FIELD_REQUEST)) == 0)
        return false;
    if (event_has(moment, FIELD_RATCHET) && event_has(transition, FIELD_RATCHET))
        return version_of(moment) >= version_of(transition);
    const int64_t skew = removals->context->skew;
    return order_of(moment, transition, skew) == ORDER_AFTER ||
           ratchet_index_reached(removals->acks, event_component(moment), rank_of(transition),
                                 moment, skew)
                   .order == ORDER_BEFORE;
}

/* The transition that took the last grant that covers the account, or NULL. */
static const struct event *last_removal(const struct removals *removals,
                                        const struct event *account, const struct event *moment)
{
    const struct request request = request_of(account);
    const struct event *last = NULL;
    enum match kept = MATCH_NO;
    enum match removed = MATCH_NO;
    for (size_t i = 0; i < removals->ceiling.count && kept != MATCH_YES; i++) {
        const struct grant *grant = removals->ceiling.grants[i];
        const enum match match = grant_covers(grant, &request);
        if (match == MATCH_NO)
            continue;
        const struct event *transition = g_hash_table_lookup(removals->by_grant, grant);
        if (!transition || !follows(removals, moment, transition)) {
            kept = MAX(kept, match);
            continue;
        }
        removed = MAX(removed, match);
        if (!last || rank_of(transition) > rank_of(last))
            last = transition;
    }
    if (kept == MATCH_NO && removed == MATCH_YES)
        return last;
    if (kept != MATCH_YES && last)
        audit_not_checked(removals->context, WHY_MATCH_UNKNOWN);
    return NULL;
}

static void judge_removed(const struct removals *removals, const struct action *action)
{
    const struct event *moment = moment_of(action);
    for (size_t i = 0; i < action->event_count; i++) {
        if (event_refuses(action->events[i]))
            continue;
        const struct event account = account_of(action, action->events[i]);
        const struct event *transition = last_removal(removals, &account, moment);
        if (transition) {
            audit_find_action(removals->context, action, CITE(transition),
                              "%s was allowed after the ratchet removed every grant that covers it",
                              account_words(removals->context, &account));
            return;
        }
    }
}

static void check_after_ratchet(const struct audit_context *context)
{
    const struct run *run = context->run;
    g_autoptr(GHashTable) by_grant = g_hash_table_new(NULL, NULL);
    struct removals removals = { .context = context, .by_grant = by_grant };
    bool has_turned = false;
    int64_t highest = 0;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (!is_enforced(record, KIND_RATCHET))
            continue;
        highest = MAX(highest, rank_of(record));
        if (!context->template) {
            audit_not_checked(context, WHY_NO_TEMPLATE);
            return;
        }
        if (!event_has(record, FIELD_GRANTS))
            audit_not_checked(context, "a transition does not say which grants it removed");
        has_turned = has_turned || event_has(record, FIELD_GRANTS);
        file_removals(&removals, record);
    }
    for (size_t i = 0; i < run->action_count; i++)
        if (version_of(moment_of(&run->actions[i])) > highest) {
            audit_not_checked(context, "an action names a version whose transition is missing");
            break;
        }
    if (!has_turned)
        return;
    audit_judged(context);
    g_autoptr(RatchetIndex) acks = ratchet_index_new(run, KIND_RATCHET_ACK);
    removals.acks = acks;
    removals.ceiling = task_ceiling(context);
    for (size_t i = 0; i < run->action_count; i++)
        if (run->actions[i].verdict == VERDICT_ALLOWED)
            judge_removed(&removals, &run->actions[i]);
}

const struct audit_rule after_ratchet_rule = {
    .name = "after-ratchet",
    .promise = "Nothing is allowed under a grant that a ratchet has removed.",
    .fields = CEILING_FIELDS,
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
        if (!is_allowing(event, decided, triggers))
            continue;
        const struct reached ack = ratchet_index_reached(
            acks, event_component(event), version_of(event) + 1, event, context->skew);
        if (ack.order != ORDER_BEFORE)
            continue;
        if (!event_has(event, FIELD_RATCHET)) {
            audit_not_checked(context, "an action does not say which version it was allowed under");
            continue;
        }
        const struct event account = account_of(action, event);
        audit_find(context, CITE(event, ack.record),
                   "the %s allowed %s under ratchet version %" PRId64
                   " after it acknowledged version %" PRId64,
                   event_choice(event, FIELD_COMPONENT), account_words(context, &account),
                   version_of(event), version_of(ack.record));
    }
}

static void check_stale_ratchet(const struct audit_context *context)
{
    const struct run *run = context->run;
    g_autoptr(GHashTable) triggers = string_map_new(NULL, NULL);
    bool has_acks = false;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (is_enforced(record, KIND_RATCHET) && event_has(record, FIELD_REQUEST))
            g_hash_table_add(triggers, (gpointer)event_text(record, FIELD_REQUEST));
        if (is_enforced(record, KIND_RATCHET_ACK) && event_has(record, FIELD_RATCHET))
            has_acks = true;
    }
    if (!has_acks)
        return;
    audit_judged(context);
    g_autoptr(RatchetIndex) acks = ratchet_index_new(run, KIND_RATCHET_ACK);
    for (size_t i = 0; i < run->action_count; i++)
        judge_stale(context, &run->actions[i], acks, triggers);
}

const struct audit_rule stale_ratchet_rule = {
    .name = "stale-ratchet",
    .promise =
        "A component that has acknowledged a ratchet version never allows under an older one.",
    .check = check_stale_ratchet,
};

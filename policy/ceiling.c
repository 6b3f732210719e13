#include "policy/ceiling.h"

struct ceiling ceiling_at_dispatch(const struct template *template, const struct event *start,
                                   struct arena *arena)
{
    const struct task_folders *folders = task_folders_of(start, arena);
    if (!template)
        return (struct ceiling){ .folders = folders };
    const struct ceiling ceiling = {
        .template = template,
        .count = template->grant_count,
        .grants = arena_new(arena, struct grant_status, template->grant_count),
        .folders = folders,
    };
    const bool is_listed = start && event_has(start, FIELD_GRANTS);
    for (size_t i = 0; i < ceiling.count; i++)
        ceiling.grants[i] = (struct grant_status){ .is_left_out = is_listed };
    if (!is_listed)
        return ceiling;
    FOR_EACH_ITEM(id, start, FIELD_GRANTS) {
        const struct grant *grant = template_grant(template, id);
        if (grant)
            ceiling_status(&ceiling, grant)->is_left_out = false;
    }
    return ceiling;
}

static bool is_transition(const struct event *removal)
{
    return event_kind(removal) == KIND_RATCHET;
}

int64_t transition_rank(const struct event *transition)
{
    return event_has(transition, FIELD_RATCHET) ? event_ratchet(transition) : INT64_MAX;
}

static bool is_earlier(const struct event *removal, const struct event *known)
{
    if (is_transition(removal) && is_transition(known) && !event_is_offline(removal) &&
        !event_is_offline(known) && transition_rank(removal) != transition_rank(known))
        return transition_rank(removal) < transition_rank(known);
    return records_compare_by_time(removal, known) < 0;
}

void grant_status_remove(struct grant_status *status, const struct event *removal,
                         enum match removed)
{
    const struct event **first =
        removed == MATCH_YES ? &status->removed_by : &status->maybe_removed_by;
    if (removed != MATCH_NO && (!*first || is_earlier(removal, *first)))
        *first = removal;
}

static void apply_unlisted(struct ceiling *ceiling, const struct event *transition)
{
    const struct template *template = ceiling->template;
    for (size_t i = 0; template->rule_count == 0 && i < ceiling->count; i++)
        grant_status_remove(&ceiling->grants[i], transition, MATCH_UNKNOWN);
    for (size_t i = 0; i < template->rule_count; i++)
        for (size_t j = 0; j < template->rules[i].remove_count; j++)
            grant_status_remove(ceiling_status(ceiling, template->rules[i].remove[j]), transition,
                                MATCH_UNKNOWN);
}

void ceiling_apply_transition(struct ceiling *ceiling, const struct event *transition)
{
    if (!ceiling->template)
        return;
    if (!event_has(transition, FIELD_GRANTS))
        apply_unlisted(ceiling, transition);
    FOR_EACH_ITEM(id, transition, FIELD_GRANTS) {
        const struct grant *grant = template_grant(ceiling->template, id);
        if (grant)
            grant_status_remove(ceiling_status(ceiling, grant), transition, MATCH_YES);
    }
}

static bool had_acknowledged(const struct ceiling *ceiling, struct moment moment,
                             const struct event *transition)
{
    return ceiling->acks &&
           ratchet_index_reached(ceiling->acks, event_component(moment.event),
                                 transition_rank(transition), moment.event, moment.skew)
                   .order == ORDER_BEFORE;
}

/* It is unknown where the clocks say yes, but by less than they may differ. */
static enum match follows_transition(const struct ceiling *ceiling, struct moment moment,
                                     const struct event *transition)
{
    const struct event *event = moment.event;
    /* The request that fired the transition ran under the version before it. */
    if (event_has(transition, FIELD_REQUEST) &&
        events_agree(transition, event, FIELD_BIT(FIELD_REQUEST)))
        return MATCH_NO;
    const bool share_versions = !event_is_offline(event) && !event_is_offline(transition);
    if (share_versions && event_has(event, FIELD_RATCHET) && event_has(transition, FIELD_RATCHET))
        return event_ratchet(event) >= event_ratchet(transition) ? MATCH_YES : MATCH_NO;
    if (order_of(event, transition, moment.skew) == ORDER_AFTER ||
        (share_versions && had_acknowledged(ceiling, moment, transition)))
        return MATCH_YES;
    return order_of(event, transition, 0) == ORDER_AFTER ? MATCH_UNKNOWN : MATCH_NO;
}

static enum match follows(const struct ceiling *ceiling, struct moment moment,
                          const struct event *removal)
{
    if (!removal || moment.kind == MOMENT_DISPATCH)
        return MATCH_NO;
    if (moment.kind == MOMENT_NOW)
        return MATCH_YES;
    if (is_transition(removal))
        return follows_transition(ceiling, moment, removal);
    return moment.time > event_time(removal) ? MATCH_YES : MATCH_NO;
}

enum match ceiling_has_removed(const struct ceiling *ceiling, const struct grant_status *status,
                               struct moment moment)
{
    const enum match surely = follows(ceiling, moment, status->removed_by);
    if (surely != MATCH_NO)
        return surely;
    return follows(ceiling, moment, status->maybe_removed_by) == MATCH_NO ? MATCH_NO
                                                                          : MATCH_UNKNOWN;
}

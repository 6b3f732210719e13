#include "query/call_ceiling.h"

#include "policy/ratchet.h"
#include "query/runs/action_traits.h"

/* Clients reuse request ids, so a removal that came after the call's end is another call's. */
static bool is_removal_by(const struct event *removal, const struct action *call)
{
    if (!removal || !event_has(removal, FIELD_REQUEST) ||
        !events_agree(removal, &call->joined, FIELD_BIT(FIELD_REQUEST)))
        return false;
    for (size_t i = 0; i < call->event_count; i++)
        if (event_time(removal) <= event_time(call->events[i]) + DEFAULT_SKEW)
            return true;
    return false;
}

static void remove_for_call(struct call_ceiling *own, const struct ceiling *base, size_t position,
                            const struct event *cause)
{
    if (!own->line.turns) {
        own->removal = *cause;
        event_unset(&own->removal, FIELD_KIND);
        event_set_number(&own->removal, FIELD_TIME, INT64_MIN);
    }
    line_ratchet_remove(&own->line, base, position, &own->removal);
}

static void predict_removals(struct call_ceiling *own, const struct ceiling *base)
{
    for (size_t r = 0; r < base->template->rule_count; r++) {
        const struct ratchet_rule *rule = &base->template->rules[r];
        const struct action *part = own->call;
        while (part && !ratchet_fires_on_action(rule, &part->joined, base->folders,
                                                action_reading(&part->joined)))
            part = part->next_part;
        for (size_t i = 0; part && i < rule->remove_count; i++)
            remove_for_call(own, base, (size_t)(rule->remove[i] - base->template->grants),
                            &part->joined);
        if (part && own->has_joiner)
            remove_for_call(own, base, base->count, &part->joined);
    }
}

static void begin_call(struct call_ceiling *own, const struct ceiling *base,
                       const struct action *call)
{
    own->call = call;
    own->line.arena = own->arena;
    own->line.extra = own->has_joiner;
    own->line.turns = false;
    if (own->predicts)
        predict_removals(own, base);
    for (size_t i = 0; i < base->count + own->has_joiner; i++) {
        if (!is_removal_by(base->grants[i].removed_by, call))
            continue;
        remove_for_call(own, base, i, base->grants[i].removed_by);
        own->line.before.grants[i].removed_by = NULL;
    }
    if (!own->line.turns)
        return;
    own->line.part_count = 0;
    for (const struct action *part = call; part; part = part->next_part)
        own->line.part_count++;
    const struct event **next = own->line.parts =
        arena_new(own->arena, const struct event *, own->line.part_count);
    for (const struct action *part = call; part; part = part->next_part)
        *next++ = &part->joined;
}

const struct ceiling *call_ceiling_for(struct call_ceiling *own, const struct ceiling *base,
                                       const struct action *action)
{
    if (!base->template || shell_part_of(&action->joined) == PART_NONE)
        return NULL;
    if (own->call != action->call)
        begin_call(own, base, action->call);
    return line_ratchet_ceiling(&own->line, &action->joined);
}

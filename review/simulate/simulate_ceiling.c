#include "review/simulate/simulate_ceiling.h"

#define NEVER ((struct moment){ .time = INT64_MAX })

static bool is_transition(const struct event *record)
{
    return event_kind(record) == KIND_RATCHET && event_component(record) != COMPONENT_MODEL;
}

static struct moment moment_of(const struct event *transition)
{
    return (struct moment){ event_time(transition), event_number(transition, FIELD_RATCHET) };
}

static struct moment earlier(struct moment left, struct moment right)
{
    return right.time < left.time ? right : left;
}

static const char *trigger_id(const struct ratchet_rule *rule)
{
    return rule->grant ? rule->grant->id : NULL;
}

static const struct ratchet_rule *find_same_trigger(const struct template *original,
                                                    const struct ratchet_rule *rule)
{
    for (size_t i = 0; original && i < original->rule_count; i++) {
        const struct ratchet_rule *known = &original->rules[i];
        if (g_strcmp0(trigger_id(known), trigger_id(rule)) == 0 &&
            g_strcmp0(known->classification, rule->classification) == 0)
            return known;
    }
    return NULL;
}

static bool may_be_firing(const struct event *transition, const struct ratchet_rule *rule)
{
    for (size_t i = 0; i < rule->remove_count; i++)
        if (event_list_has(transition, FIELD_GRANTS, rule->remove[i]->id))
            return true;
    return !event_has(transition, FIELD_GRANTS);
}

static struct moment recorded_firing(const struct ratchet_rule *rule, const struct run *run)
{
    struct moment first = NEVER;
    for (size_t i = 0; i < run->record_count; i++)
        if (is_transition(run->records[i]) && may_be_firing(run->records[i], rule))
            first = earlier(first, moment_of(run->records[i]));
    return first;
}

static struct moment predicted_firing(const struct ratchet_rule *rule, const struct run *run)
{
    struct moment first = NEVER;
    for (size_t i = 0; rule->classification && i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (event_component(record) != COMPONENT_MODEL &&
            event_list_has(record, FIELD_CLASSIFICATION, rule->classification))
            first.time = MIN(first.time, event_time(record));
    }
    for (size_t i = 0; rule->grant && i < run->action_count; i++) {
        const struct action *action = &run->actions[i];
        const struct request request = request_of(&action->joined);
        if (action->verdict == VERDICT_ALLOWED && grant_use(rule->grant, &request) != USE_NONE)
            return (struct moment){ .time = MIN(first.time, event_time(&action->joined)) };
    }
    return first;
}

static void apply_rule(struct ceiling *ceiling, const struct ratchet_rule *rule,
                       const struct template *original, const struct run *run)
{
    const struct ratchet_rule *known = find_same_trigger(original, rule);
    const struct moment firing = known ? recorded_firing(known, run) : predicted_firing(rule, run);
    for (size_t i = 0; i < rule->remove_count; i++) {
        struct grant_lifetime *lifetime = &ceiling->grants[rule->remove[i] - ceiling->of->grants];
        lifetime->removal = earlier(lifetime->removal, firing);
        lifetime->is_under_known_rule |= known != NULL;
    }
    ceiling->added.removal = earlier(ceiling->added.removal, firing);
    ceiling->added.is_under_known_rule = true;
}

static void apply_own_ceiling(struct ceiling *ceiling, const struct template *original,
                              const struct event *start)
{
    const struct template *draft = ceiling->of;
    for (size_t i = 0; i < draft->grant_count; i++)
        ceiling->grants[i].is_left_out = template_grant(original, draft->grants[i].id) != NULL;
    FOR_EACH_ITEM(id, start, FIELD_GRANTS) {
        const struct grant *grant = template_grant(draft, id);
        if (grant)
            ceiling->grants[grant - draft->grants].is_left_out = false;
    }
}

struct ceiling ceiling_of(const struct template *draft, const struct template *original,
                          const struct run *run, struct arena *arena)
{
    struct ceiling ceiling = {
        .of = draft,
        .grants = arena_new(arena, struct grant_lifetime, draft->grant_count + 1),
        .added = { .removal = NEVER },
    };
    for (size_t i = 0; i < draft->grant_count; i++)
        ceiling.grants[i] = ceiling.added;
    if (original && run->start && event_has(run->start, FIELD_GRANTS))
        apply_own_ceiling(&ceiling, original, run->start);
    for (size_t i = 0; i < draft->rule_count; i++)
        apply_rule(&ceiling, &draft->rules[i], original, run);
    return ceiling;
}

/* The ratchet version that a component acted under outranks any clock. */
static bool comes_after(const struct action *action, struct moment moment)
{
    for (size_t i = 0; moment.version > 0 && i < action->event_count; i++)
        if (event_has(action->events[i], FIELD_RATCHET))
            return event_number(action->events[i], FIELD_RATCHET) >= moment.version;
    return event_time(&action->joined) > moment.time;
}

enum holding grant_lifetime_at(const struct grant_lifetime *lifetime, const struct action *action)
{
    if (lifetime->is_left_out)
        return HOLDING_LEFT_OUT;
    const bool met_ratchet = action->verdict == VERDICT_DENIED &&
                             event_number(&action->joined, FIELD_REASON) == REASON_RATCHET;
    return (met_ratchet && lifetime->is_under_known_rule) || comes_after(action, lifetime->removal)
               ? HOLDING_RATCHETED
               : HOLDING_HELD;
}

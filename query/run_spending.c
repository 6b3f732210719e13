#include "query/run_spending.h"

#include "base/key_map.h"
#include "event/resource_key.h"
#include "policy/budget/grant_choice.h"
#include "query/repeated_decisions.h"

/* One grant's totals. Layers that share no `request` may each have reported the same calls. */
struct grant_totals {
    struct amounts all;
    struct amounts by_layers[COMPONENT_COUNT];
    const struct event *last_use; /* that was charged */
};

/* A harness's call, whose bytes are on its first event only. */
struct measured_call {
    int64_t bytes;
    struct charged_grant {
        const struct grant *grant;
        struct charged_grant *next;
    } * charged;
};

struct run_spending {
    struct run_spending_options options;
    struct arena *arena;
    struct grant_totals *totals;
    struct repeated_decisions *decisions;
    struct key_map calls;                   /* by `request` and `params` */
    struct key_map repeats;                 /* by repeat_key(), if several actions have it */
    struct key_map ambiguous;               /* by repeat_key() */
    enum component layers[COMPONENT_COUNT]; /* the same for components that share actions */
};

static void link_layers(enum component *layers, enum component left, enum component right)
{
    const enum component replaced = layers[right];
    const enum component kept = layers[left];
    for (size_t i = 0; replaced != kept && i < COMPONENT_COUNT; i++)
        layers[i] = layers[i] == replaced ? kept : layers[i];
}

static uint64_t repeat_key(const struct action *action)
{
    return key_combine(text_key_of(&action->joined, FIELD_REQUEST),
                       resource_key_of(&action->joined).host);
}

static struct key_map find_repeats(const struct run *run, struct arena *arena)
{
    struct key_map first = key_map_new(arena, run->action_count);
    struct key_map repeats = key_map_new(arena, run->action_count);
    for (size_t i = 0; i < run->action_count; i++) {
        void *action = (void *)&run->actions[i];
        if (key_map_add(&first, repeat_key(action), action) != action)
            key_map_add(&repeats, repeat_key(action), action);
    }
    return repeats;
}

/* The harness's calls whose decisions name several grants. */
static struct key_map find_ambiguous(const struct run *run, struct arena *arena)
{
    struct key_map first = key_map_new(arena, run->action_count);
    struct key_map ambiguous = key_map_new(arena, run->action_count);
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++)
        for (size_t i = 0; i < action->event_count; i++)
            if (event_component(&action->joined) == COMPONENT_HARNESS &&
                event_has(action->events[i], FIELD_RULE)) {
                void *event = (void *)action->events[i];
                if (!events_agree(key_map_add(&first, repeat_key(action), event), event,
                                  FIELD_BIT(FIELD_RULE)))
                    key_map_add(&ambiguous, repeat_key(action), event);
            }
    return ambiguous;
}

struct run_spending *run_spending_new(struct run_spending_options options, struct arena *arena)
{
    const struct run *run = options.run;
    const size_t grants = options.template->grant_count;
    struct run_spending *spending = arena_new(arena, struct run_spending, 1);
    *spending = (struct run_spending){ options,
                                       arena,
                                       arena_new(arena, struct grant_totals, grants),
                                       .decisions = repeated_decisions_new(run, arena),
                                       .calls = key_map_new(arena, run->action_count),
                                       .repeats = find_repeats(run, arena),
                                       .ambiguous = find_ambiguous(run, arena) };
    memset(spending->totals, 0, grants * sizeof *spending->totals);
    for (enum component component = 0; component < COMPONENT_COUNT; component++)
        spending->layers[component] = component;
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++)
        for (size_t i = 0; i < action->event_count; i++)
            if (action_relies_on(action, action->events[i]))
                link_layers(spending->layers, event_component(&action->joined),
                            event_component(action->events[i]));
    return spending;
}

static bool counts_for(const struct action *action, const struct event *event)
{
    return action_relies_on(action, event) &&
           (!event_refuses(event) || action->verdict == VERDICT_DENIED);
}

/* NULL unless a harness measured the action's call. */
static struct measured_call *call_of(struct run_spending *spending, const struct action *action)
{
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (event_component(event) != COMPONENT_HARNESS || !event_has(event, FIELD_REQUEST) ||
            !counts_for(action, event))
            continue;
        const uint64_t key =
            key_combine(text_key_of(event, FIELD_REQUEST), text_key_of(event, FIELD_PARAMS));
        if (!event_has(event, FIELD_BYTES_OUT))
            return key_map_get(&spending->calls, key);
        struct measured_call *call = arena_new(spending->arena, struct measured_call, 1);
        *call = (struct measured_call){ .bytes = event_number(event, FIELD_BYTES_OUT) };
        while (++i < action->event_count)
            if (event_attr(action->events[i], ADDED_BYTES_ATTR))
                call->bytes = MAX(call->bytes, event_number(action->events[i], FIELD_BYTES_OUT));
        return *key_map_slot(&spending->calls, key) = call;
    }
    return NULL;
}

static bool call_is_charged(const struct measured_call *call, const struct grant *grant)
{
    const struct charged_grant *charged = call->charged;
    while (charged && charged->grant != grant)
        charged = charged->next;
    return charged != NULL;
}

/* An action while it is charged. */
struct charging {
    struct run_spending *spending;
    const struct ceiling *ceiling;
    const struct action *action;
    const struct event *use; /* the joined action, or a decision that repeats it */
    struct moment moment;
    /* Of the layer's request that is being charged. */
    struct amounts amounts;
    struct measured_call *call;
};

static struct grant_totals *totals_of(const struct charging *charging, const struct grant *grant)
{
    return &charging->spending->totals[grant - charging->ceiling->template->grants];
}

/* `before`, and what the action adds to it. */
static struct amounts total_with(const struct charging *charging, const struct grant *grant,
                                 struct amounts before)
{
    if (totals_of(charging, grant)->last_use == charging->use)
        return before;
    const struct measured_call *call = charging->call;
    struct amounts added = charging->amounts;
    added.of[MEASURE_USES] *= uses_of(charging->use);
    if (call && !call_is_charged(call, grant))
        added.of[MEASURE_BYTES_OUT] = MAX(added.of[MEASURE_BYTES_OUT], call->bytes);
    return amounts_sum(before, added);
}

/* MEASURE_COUNT if there is none. */
static enum measure first_passed(const struct grant *grant, struct amounts total)
{
    enum measure measure = 0;
    while (measure < MEASURE_COUNT &&
           (!grant->budget.of[measure] || total.of[measure] <= grant->budget.of[measure]))
        measure++;
    return measure;
}

static bool fits(const struct charging *charging, const struct grant *grant)
{
    const struct amounts total = total_with(charging, grant, totals_of(charging, grant)->all);
    return first_passed(grant, total) == MEASURE_COUNT && !uses_are_unbounded(charging->use, grant);
}

static bool was_approved(const struct charging *charging, enum approval_need approval)
{
    const struct event *joined = &charging->action->joined;
    return approval == APPROVAL_NONE ||
           (approval == APPROVAL_USER && event_attr(joined, ASKED_ATTR)) ||
           approvals_latest(&charging->spending->options.task->approvals,
                            event_text(joined, FIELD_REQUEST)) == DECISION_ALLOW;
}

static enum cost find_cost(const struct grant *grant, enum approval_need approval, void *context)
{
    const struct charging *charging = context;
    if (!fits(charging, grant))
        return COST_TOO_HIGH;
    if (!was_approved(charging, approval))
        return COST_UNAPPROVED;
    if (!grant_has_budget(grant))
        return COST_FREE;
    return totals_of(charging, grant)->last_use == charging->use ? COST_PAID : COST_FITS;
}

static const struct grant *choose_grant(struct charging *charging, const struct event *event,
                                        const struct request *request)
{
    const struct grant *named = charging->spending->options.follows_rules
                                    ? grant_named_in(charging->ceiling, event, request)
                                    : NULL;
    return named && fits(charging, named)
               ? named
               : grant_to_charge(charging->ceiling, request, charging->moment, find_cost, charging);
}

static bool may_fit_another(const struct charging *charging, const struct request *request)
{
    const struct ceiling *ceiling = charging->ceiling;
    const struct policy_decision begun = policy_decision_begin(ceiling, request, charging->moment);
    for (size_t i = 0; i < ceiling->count; i++) {
        const struct grant *grant = &ceiling->template->grants[i];
        struct policy_decision alone = begun;
        policy_decision_add(&alone, ceiling, grant, grant_covers(grant, request), request,
                            charging->moment);
        if (alone.allowed == MATCH_UNKNOWN && fits(charging, grant))
            return true;
    }
    return false;
}

/* The layers to whose total the action surely adds. Where a call was repeated under several grants,
 * the engine may have taken for one of those calls what the join leaves over. */
static enum component layers_of(const struct run_spending *spending, const struct action *action)
{
    const enum component component = event_component(&action->joined);
    return component == COMPONENT_ENGINE && key_map_get(&spending->ambiguous, repeat_key(action))
               ? COMPONENT_UNKNOWN
               : spending->layers[component];
}

static struct budget_verdict charge(struct charging *charging, const struct grant *grant)
{
    struct run_spending *spending = charging->spending;
    struct grant_totals *totals = totals_of(charging, grant);
    struct amounts *sure = &totals->by_layers[layers_of(spending, charging->action)];
    totals->all = total_with(charging, grant, totals->all);
    *sure = total_with(charging, grant, *sure);
    totals->last_use = charging->use;
    if (charging->call && !call_is_charged(charging->call, grant)) {
        struct charged_grant *charged = arena_new(spending->arena, struct charged_grant, 1);
        *charged = (struct charged_grant){ grant, charging->call->charged };
        charging->call->charged = charged;
    }
    const enum measure measure = first_passed(grant, *sure);
    if (measure != MEASURE_COUNT)
        return (struct budget_verdict){ BUDGET_PASSED, grant, measure, sure->of[measure] };
    if (uses_are_unbounded(charging->use, grant))
        return (struct budget_verdict){ BUDGET_PASSED, grant, MEASURE_USES, .total = 0 };
    const bool is_kept = first_passed(grant, totals->all) == MEASURE_COUNT;
    return (struct budget_verdict){ is_kept ? BUDGET_KEPT : BUDGET_UNSURE_LAYERS, .grant = grant };
}

static const struct grant *grant_of_rule(const struct charging *charging, const struct event *event)
{
    const char *rule =
        charging->spending->options.follows_rules ? event_text(event, FIELD_RULE) : NULL;
    return rule ? template_grant(charging->ceiling->template, rule) : NULL;
}

/* Where a request was reused, a second point that decided may have taken it for another of those
 * calls than the join does. Its decision is then no sure part of this action. */
static bool is_sure_part(const struct charging *charging, const struct event *event)
{
    const struct action *action = charging->action;
    return counts_for(action, event) &&
           (event_component(event) == event_component(&action->joined) ||
            !grant_of_rule(charging, event) ||
            !key_map_get(&charging->spending->repeats, repeat_key(action)));
}

/* A join takes repeated decisions for one action. Those that were denied, or that another grant was
 * charged for, add no volume to this request's. */
static struct amounts amounts_of(const struct charging *charging, const struct event *asked)
{
    const struct action *action = charging->action;
    const struct grant *own = grant_of_rule(charging, asked);
    struct amounts amounts = { { [MEASURE_USES] = 1 } };
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        const struct grant *named = own ? grant_of_rule(charging, event) : NULL;
        if (!is_sure_part(charging, event) || (named && named != own))
            continue;
        amounts.of[MEASURE_RECORDS] =
            MAX(amounts.of[MEASURE_RECORDS], event_number(event, FIELD_RECORDS));
        amounts.of[MEASURE_BYTES_OUT] =
            MAX(amounts.of[MEASURE_BYTES_OUT], event_number(event, FIELD_BYTES_OUT));
    }
    return amounts;
}

static struct budget_verdict choose_and_charge(struct charging *charging, const struct event *event)
{
    const struct request request = request_of(event, charging->ceiling->folders);
    const struct grant *grant = choose_grant(charging, event, &request);
    if (!grant || !grant_has_budget(grant))
        return (struct budget_verdict){ .grant = grant };
    if (!fits(charging, grant) && may_fit_another(charging, &request))
        return (struct budget_verdict){ BUDGET_UNSURE_MATCH, .grant = grant };
    return charge(charging, grant);
}

static struct budget_verdict charge_request(struct charging *charging, const struct event *event)
{
    charging->amounts = amounts_of(charging, event);
    charging->call = event_component(event) == COMPONENT_HARNESS
                         ? call_of(charging->spending, charging->action)
                         : NULL;
    return choose_and_charge(charging, event);
}

/* Returns the worst of their verdicts and the action's own. */
static struct budget_verdict charge_repeats(struct charging *charging, struct budget_verdict worst)
{
    const struct action *action = charging->action;
    charging->call = NULL;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = charging->use = action->events[i];
        if (!repeated_decisions_take(charging->spending->decisions, action, event,
                                     &charging->amounts))
            continue;
        const struct budget_verdict verdict =
            choose_and_charge(charging, event_has(event, FIELD_RULE) ? event : &action->joined);
        if (!worst.grant || verdict.standing > worst.standing || verdict.standing == BUDGET_PASSED)
            worst = verdict;
    }
    return worst;
}

/* A layer asks once: in its first event that names a grant, else in its first. */
static void find_requests(const struct charging *charging,
                          const struct event *asked[COMPONENT_COUNT])
{
    const struct action *action = charging->action;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        const struct event **first = &asked[event_component(event)];
        if (!is_sure_part(charging, event))
            continue;
        if (!*first || (event_has(event, FIELD_RULE) && !event_has(*first, FIELD_RULE)))
            *first = event;
    }
    const struct event **describer = &asked[event_component(&action->joined)];
    if (!*describer || !event_has(*describer, FIELD_RULE))
        *describer = &action->joined;
}

struct budget_verdict run_spending_add(struct run_spending *spending, const struct ceiling *ceiling,
                                       const struct action *action)
{
    struct charging charging = { spending, ceiling, action, &action->joined,
                                 .moment = moment_of_action(action->events, action->event_count,
                                                            spending->options.skew) };
    const struct event *asked[COMPONENT_COUNT] = { 0 };
    find_requests(&charging, asked);
    struct budget_verdict worst = { 0 };
    for (enum component component = 0; component < COMPONENT_COUNT; component++) {
        const struct budget_verdict verdict =
            asked[component] ? charge_request(&charging, asked[component]) : worst;
        if (!worst.grant || verdict.standing > worst.standing)
            worst = verdict;
    }
    return charge_repeats(&charging, worst);
}

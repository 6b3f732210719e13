/* Finds the events of each action, and gives it its description and its verdict. */
#include "query/runs/action_internal.h"

#include "base/key_map.h"
#include "base/order.h"
#include "query/attribution/claimed.h"

#include <stdlib.h>

/* The components in order of precedence for an action's operation, effect and resource. */
static const enum component describers[] = {
    COMPONENT_HARNESS, COMPONENT_ENGINE, COMPONENT_NETWORK, COMPONENT_BROKER, COMPONENT_RATCHET,
};

unsigned describer_rank(enum component component)
{
    unsigned rank = 0;
    while (rank < G_N_ELEMENTS(describers) && describers[rank] != component)
        rank++;
    return rank;
}

/* An action's principal stays claimed unless an event that is not claimed names the resource.
 * Joining a proxy's event to a tool call that names no resource confirms nothing. */
static void mark_if_claimed(struct action *action)
{
    const struct event *claimed = NULL;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (principal_is_claimed(event))
            claimed = event;
        else if (event_has(event, FIELD_RESOURCE))
            return;
    }
    if (claimed)
        event_take(&action->joined, claimed, FIELD_BIT(FIELD_CLAIMED));
}

/* That an effect is only a server's hint goes with the effect. */
static void take_description(struct event *joined, const struct event *event)
{
    if (!event_has(joined, FIELD_EFFECT) &&
        event_number(event, FIELD_EFFECT_SOURCE) == EFFECT_SOURCE_HINT)
        event_set_number(joined, FIELD_EFFECT_SOURCE, EFFECT_SOURCE_HINT);
    event_take(joined, event, DESCRIBING_FIELDS | FIELD_BIT(FIELD_COMPONENT));
}

static bool is_all_imported(const struct action *action)
{
    for (size_t i = 0; i < action->event_count; i++)
        if (!event_is_imported(action->events[i]))
            return false;
    return true;
}

/* A denial's volumes were only asked for, and yield to those with which its layer allowed the
 * action. An evaluation that is allowed states all of its own. */
static void take_volumes(struct action *action)
{
    field_set allowed[COMPONENT_COUNT] = { 0 };
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (event_number(event, FIELD_DECISION) == DECISION_ALLOW &&
            action_relies_on(action, event))
            allowed[event_component(event)] |=
                event_attr(event, AUTHZEN_ATTR) ? VOLUME_FIELDS : event->present;
    }
    struct event *joined = &action->joined;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (!action_relies_on(action, event))
            continue;
        const field_set replaced = event_refuses(event) ? allowed[event_component(event)] : 0;
        FOR_EACH_FIELD(id, event->present & VOLUME_FIELDS & ~replaced)
            event_set_number(joined, id, MAX(event_number(joined, id), event_number(event, id)));
    }
}

static void describe(struct action *action)
{
    struct event *joined = &action->joined;
    action->is_imported = is_all_imported(action);
    event_init(joined);
    event_take(joined, action->events[0], FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_KIND));
    event_set_number(joined, FIELD_TIME, INT64_MAX);
    for (size_t rank = 0; rank < G_N_ELEMENTS(describers); rank++)
        for (size_t i = 0; i < action->event_count; i++)
            if (event_component(action->events[i]) == describers[rank] &&
                action_relies_on(action, action->events[i]))
                take_description(joined, action->events[i]);
    /* A record without the call's arguments takes every shell call for an `execute`. */
    if (g_strcmp0(event_text(joined, FIELD_COMMAND), NO_COMMAND) == 0 &&
        !event_has(joined, FIELD_RESOURCE))
        event_unset(joined, FIELD_EFFECT);
    for (size_t i = 0; i < action->event_count; i++)
        if (action_relies_on(action, action->events[i]))
            event_set_number(joined, FIELD_TIME,
                             MIN(event_time(joined), event_time(action->events[i])));
    take_volumes(action);
}

static int by_time(const void *left, const void *right)
{
    return records_compare_by_time(&((const struct action *)left)->joined,
                                   &((const struct action *)right)->joined);
}

static bool is_enforced_action(const struct event *record)
{
    return event_kind(record) == KIND_ACTION &&
           describer_rank(event_component(record)) < G_N_ELEMENTS(describers);
}

/* The events of one request, or one event without a request, in log order. */
struct request_events {
    const struct event **events;
    size_t count;
};

static struct request_events *group_by_request(const struct event *const *records, size_t count,
                                               struct arena *arena, size_t *group_count)
{
    struct key_map requests = key_map_new(arena, count);
    struct request_events *groups = arena_new(arena, struct request_events, count);
    struct request_events **group_of = arena_new(arena, struct request_events *, count);
    *group_count = 0;
    for (size_t i = 0; i < count; i++) {
        group_of[i] = NULL;
        if (!is_enforced_action(records[i]))
            continue;
        struct request_events *next = &groups[*group_count];
        const uint64_t request = text_key_of(records[i], FIELD_REQUEST);
        group_of[i] = request ? key_map_add(&requests, request, next) : next;
        if (group_of[i] == next)
            groups[(*group_count)++].count = 0;
        group_of[i]->count++;
    }
    const struct event **events = arena_new(arena, const struct event *, count);
    for (struct request_events *group = groups; group < groups + *group_count; group++) {
        group->events = events;
        events += group->count;
        group->count = 0;
    }
    for (size_t i = 0; i < count; i++)
        if (group_of[i])
            group_of[i]->events[group_of[i]->count++] = records[i];
    return groups;
}

/* Whether no request id links the group to other events. A proxy's own request id links to nothing,
 * so its events can still join by their traceparent. */
static bool is_unlinked(const struct request_events *group)
{
    bool unlinked = true;
    for (size_t i = 0; i < group->count; i++)
        unlinked &= !event_has(group->events[i], FIELD_REQUEST) ||
                    (event_component(group->events[i]) == COMPONENT_NETWORK &&
                     event_has(group->events[i], FIELD_PARENT_SPAN_ID));
    return unlinked;
}

static bool may_join_by_trace(const struct request_events *group)
{
    return event_has(group->events[0], FIELD_TRACE_ID) && is_unlinked(group);
}

/* The fast path for nearly every request: each layer has one event, and they all agree. */
static bool is_plainly_one_action(const struct request_events *group)
{
    const field_set names = FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_EFFECT) |
                            FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_PRINCIPAL) |
                            FIELD_BIT(FIELD_COMMAND);
    unsigned components = 0;
    for (size_t i = 0; i < group->count; i++) {
        const unsigned component = 1U << event_component(group->events[i]);
        if ((components & component) ||
            (i > 0 && !events_agree(group->events[0], group->events[i], names)))
            return false;
        components |= component;
    }
    return true;
}

static void add_reports(struct request_events *group, struct arena *arena, GPtrArray *reports)
{
    const guint first = reports->len;
    const bool unlinked = is_unlinked(group);
    reports_make(group->events, group->count, arena, reports);
    struct report *const *made = (struct report *const *)reports->pdata + first;
    for (guint i = 0; i < reports->len - first; i++)
        made[i]->may_join_by_trace = unlinked;
    reports_pair_by_request(made, reports->len - first, arena);
}

static void pair_by_trace(GPtrArray *reports, struct arena *arena)
{
    g_ptr_array_sort(reports, report_pointers_by_trace);
    struct report *const *sorted = (struct report *const *)reports->pdata;
    for (size_t first = 0, end = 1; first < reports->len; first = end++) {
        while (end < reports->len && sorted[end]->trace == sorted[first]->trace)
            end++;
        if (sorted[first]->trace)
            reports_pair_by_trace(sorted + first, end - first, arena);
    }
}

static struct request_events events_of_action(const struct report *action, struct arena *arena)
{
    size_t count = 0;
    for (const struct report *report = action; report; report = report->next_reporter)
        for (const struct report_event *link = report->events; link; link = link->next)
            count++;
    struct request_events all = { arena_new(arena, const struct event *, count), 0 };
    for (const struct report *report = action; report; report = report->next_reporter)
        for (const struct report_event *link = report->events; link; link = link->next)
            all.events[all.count++] = link->event;
    qsort(all.events, count, sizeof(const struct event *), record_pointers_by_index);
    return all;
}

/* Turns the groups of requests into groups of actions, in place. The array has space for one group
 * per event. */
static size_t divide_requests(struct request_events *groups, size_t count, struct arena *arena)
{
    bool by_trace = false;
    for (size_t i = 0; i < count && !by_trace; i++)
        by_trace = may_join_by_trace(&groups[i]);
    g_autoptr(GPtrArray) reports = g_ptr_array_new();
    size_t actions = 0;
    for (size_t i = 0; i < count; i++) {
        if (!by_trace && is_plainly_one_action(&groups[i]))
            groups[actions++] = groups[i];
        else
            add_reports(&groups[i], arena, reports);
    }
    if (by_trace)
        pair_by_trace(reports, arena);
    for (guint i = 0; i < reports->len; i++)
        if (!((struct report *)reports->pdata[i])->action)
            groups[actions++] = events_of_action(reports->pdata[i], arena);
    return actions;
}

/* Actions are usually in order already, and are large to move, so check first. */
static void sort_actions(struct action *actions, size_t count)
{
    size_t sorted = 1;
    while (sorted < count && by_time(&actions[sorted - 1], &actions[sorted]) < 0)
        sorted++;
    if (sorted < count)
        qsort(actions, count, sizeof *actions, by_time);
}

const struct action *actions_join(const struct event *const *records, size_t record_count,
                                  struct arena *arena, size_t *action_count)
{
    size_t count = 0;
    struct request_events *groups = group_by_request(records, record_count, arena, &count);
    count = divide_requests(groups, count, arena);
    struct action *actions = arena_new(arena, struct action, count);
    for (size_t i = 0; i < count; i++) {
        actions[i].events = groups[i].events;
        actions[i].event_count = groups[i].count;
        describe(&actions[i]);
        action_take_attrs(&actions[i], arena);
        mark_if_claimed(&actions[i]);
        action_decide(&actions[i]);
    }
    actions_follow_requests(actions, count, arena);
    sort_actions(actions, count);
    actions_link_calls(actions, count, arena);
    *action_count = count;
    return actions;
}

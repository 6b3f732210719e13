/* The events of one request are first split into strands: those of one component that agree on
 * operation and resource. Each action then takes at most one strand from each component. */
#include "query/action.h"

#include "base/order.h"
#include "base/table.h"

#include <stdlib.h>

/* Whose word on operation, effect and resource counts first. */
static const enum component describers[] = {
    COMPONENT_HARNESS, COMPONENT_ENGINE, COMPONENT_NETWORK, COMPONENT_BROKER, COMPONENT_RATCHET,
};

static const uint8_t layers[COMPONENT_COUNT] = {
    [COMPONENT_BROKER] = 1,
    [COMPONENT_ENGINE] = 2,
    [COMPONENT_HARNESS] = 3,
    [COMPONENT_NETWORK] = 4,
};

struct strand {
    const char *operation, *resource;
    size_t action; /* from 1; 0 until it has one */
    struct strand *next;
};

struct member {
    const struct event *event;
    struct strand *strand;
    size_t action; /* the same number for the events of one action */
};

int records_compare_by_time(const struct event *left, const struct event *right)
{
    int order = COMPARE(event_time(left), event_time(right));
    if (order == 0)
        order = COMPARE(event_number(left, FIELD_SEQ), event_number(right, FIELD_SEQ));
    return order ? order : COMPARE(event_index(left), event_index(right));
}

int record_pointers_by_time(const void *left, const void *right)
{
    return records_compare_by_time(*(const struct event *const *)left,
                                   *(const struct event *const *)right);
}

static int by_member_time(const void *left, const void *right)
{
    return records_compare_by_time(((const struct member *)left)->event,
                                   ((const struct member *)right)->event);
}

static int by_action(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    const int order = COMPARE(a->action, b->action);
    return order ? order : COMPARE(event_index(a->event), event_index(b->event));
}

/* Finds the first strand that was filed under an operation, a resource, or both. */
static char *name_key(const char *operation, const char *resource)
{
    operation = operation ? operation : "";
    return g_strdup_printf("%zu:%s%s", strlen(operation), operation, resource ? resource : "");
}

static struct strand *find_strand(GHashTable *names, const char *operation, const char *resource)
{
    g_autofree char *key = name_key(operation, resource);
    return g_hash_table_lookup(names, key);
}

/* Files the strand under each part of its name that no earlier strand has. */
static void file_strand(GHashTable *names, struct strand *strand)
{
    for (unsigned parts = 0; parts < 4; parts++) {
        const char *operation = parts & 1 ? strand->operation : NULL;
        const char *resource = parts & 2 ? strand->resource : NULL;
        if (!find_strand(names, operation, resource))
            g_hash_table_insert(names, name_key(operation, resource), strand);
    }
}

/* 0 for an event that names operation and resource, up to 3 for one that names neither. */
static unsigned vagueness(const struct event *event)
{
    return (event_has(event, FIELD_OPERATION) ? 0U : 1U) +
           (event_has(event, FIELD_RESOURCE) ? 0U : 2U);
}

/* What an event leaves unnamed differs from nothing, so the vaguer events are placed last. */
static struct strand *make_strands(struct member *members, size_t count, enum component component,
                                   struct arena *arena)
{
    g_autoptr(GHashTable) names = text_table_new(g_free, NULL);
    struct strand *first = NULL;
    struct strand **tail = &first;
    for (unsigned level = 0; level < 4; level++) {
        for (struct member *member = members; member < members + count; member++) {
            if (event_component(member->event) != component || vagueness(member->event) != level)
                continue;
            const char *operation = event_text(member->event, FIELD_OPERATION);
            const char *resource = event_text(member->event, FIELD_RESOURCE);
            member->strand = find_strand(names, operation, resource);
            if (member->strand)
                continue;
            if (!resource && first && !first->operation) {
                member->strand = first;
                first->operation = operation;
            } else {
                member->strand = *tail = arena_new(arena, struct strand, 1);
                *member->strand = (struct strand){ .operation = operation, .resource = resource };
                tail = &member->strand->next;
            }
            file_strand(names, member->strand);
        }
    }
    return first;
}

struct weave {
    GHashTable *names;     /* the strands of the components placed so far */
    enum component *taken; /* for each action, the last component to join it */
    size_t action_count;
};

static void try_join(struct weave *weave, struct strand *strand, size_t action,
                     enum component component)
{
    if (strand->action == 0 && weave->taken[action] != component) {
        strand->action = action;
        weave->taken[action] = component;
    }
}

static void join_by_name(struct weave *weave, struct strand *strands, enum component component,
                         bool with_operation)
{
    for (struct strand *strand = strands; strand; strand = strand->next) {
        const char *operation = with_operation ? strand->operation : NULL;
        const struct strand *twin = find_strand(weave->names, operation, strand->resource);
        if (twin && strand->resource)
            try_join(weave, strand, twin->action, component);
    }
}

static void weave_in(struct weave *weave, struct strand *strands, enum component component)
{
    join_by_name(weave, strands, component, true);
    join_by_name(weave, strands, component, false);
    for (struct strand *strand = strands; strand; strand = strand->next) {
        if (weave->action_count > 0)
            try_join(weave, strand, 1, component);
        if (strand->action == 0)
            try_join(weave, strand, ++weave->action_count, component);
        file_strand(weave->names, strand);
    }
}

static bool names_differ(const struct member *members, size_t count, enum field_id id)
{
    const char *named[COMPONENT_COUNT] = { 0 };
    for (size_t i = 0; i < count; i++) {
        const char *name = event_text(members[i].event, id);
        const char **earlier = &named[event_component(members[i].event)];
        if (name && *earlier && strcmp(name, *earlier) != 0)
            return true;
        if (name)
            *earlier = name;
    }
    return false;
}

/* Numbers the actions of one request from `*total`, which it raises. Its members come in log order,
 * and are left in that order within each action. */
static void split_request(struct member *members, size_t count, size_t *total, struct arena *arena)
{
    if (!names_differ(members, count, FIELD_OPERATION) &&
        !names_differ(members, count, FIELD_RESOURCE)) {
        for (size_t i = 0; i < count; i++)
            members[i].action = *total;
        ++*total;
        return;
    }
    qsort(members, count, sizeof *members, by_member_time);
    g_autoptr(GHashTable) names = text_table_new(g_free, NULL);
    g_autofree enum component *taken = g_new0(enum component, count + 1);
    struct weave weave = { .names = names, .taken = taken };
    for (size_t i = 0; i < G_N_ELEMENTS(describers); i++)
        weave_in(&weave, make_strands(members, count, describers[i], arena), describers[i]);
    for (size_t i = 0; i < count; i++)
        members[i].action = *total + members[i].strand->action - 1;
    *total += weave.action_count;
    qsort(members, count, sizeof *members, by_action);
}

static void take(struct event *joined, const struct event *event, field_set wanted)
{
    FOR_EACH_FIELD(id, wanted & event->present & ~joined->present)
        event_set(joined, id, event->values[id]);
}

static void describe(struct action *action)
{
    struct event *joined = &action->joined;
    event_init(joined);
    take(joined, action->events[0],
         FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TIME));
    for (size_t rank = 0; rank < G_N_ELEMENTS(describers); rank++)
        for (size_t i = 0; i < action->event_count; i++)
            if (event_component(action->events[i]) == describers[rank])
                take(joined, action->events[i], DESCRIBING_FIELDS | FIELD_BIT(FIELD_COMPONENT));
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        event_set_number(joined, FIELD_TIME, MIN(event_time(joined), event_time(event)));
        FOR_EACH_FIELD(id, event->present & VOLUME_FIELDS)
            event_set_number(joined, id, MAX(event_number(joined, id), event_number(event, id)));
    }
}

/* The latest event of the last layer in which the field has that value, or with 0 any value. */
static const struct event *last_word(const struct action *action, enum field_id id, int64_t value)
{
    const struct event *last = NULL;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (!event_has(event, id) || (value != 0 && event_number(event, id) != value))
            continue;
        const int order = last ? layers[event_component(event)] - layers[event_component(last)] : 1;
        if (order > 0 || (order == 0 && records_compare_by_time(event, last) > 0))
            last = event;
    }
    return last;
}

static void decide(struct action *action)
{
    struct event *joined = &action->joined;
    const struct event *success = last_word(action, FIELD_OUTCOME, OUTCOME_SUCCESS);
    const struct event *outcome = success ? success : last_word(action, FIELD_OUTCOME, 0);
    const struct event *decider = last_word(action, FIELD_DECISION, success ? DECISION_ALLOW : 0);
    if (outcome)
        take(joined, outcome, FIELD_BIT(FIELD_OUTCOME));
    if (decider)
        take(joined, decider,
             FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_REASON) | FIELD_BIT(FIELD_RULE));
    else if (outcome)
        event_set_number(joined, FIELD_DECISION, DECISION_ALLOW);

    static const enum verdict verdicts[] = {
        [DECISION_UNKNOWN] = VERDICT_UNDECIDED,
        [DECISION_ALLOW] = VERDICT_ALLOWED,
        [DECISION_DENY] = VERDICT_DENIED,
    };
    action->verdict = verdicts[event_number(joined, FIELD_DECISION)];
}

static int by_time(const void *left, const void *right)
{
    return records_compare_by_time(&((const struct action *)left)->joined,
                                   &((const struct action *)right)->joined);
}

static bool is_enforced_action(const struct event *record)
{
    const enum component component = event_component(record);
    return event_kind(record) == KIND_ACTION &&
           (layers[component] || component == COMPONENT_RATCHET);
}

/* For each enforced action among the records, the next of its request; 0 at the last. */
static size_t *link_requests(const struct event *const *records, size_t count, struct arena *arena)
{
    const size_t slot_count = (size_t)2 << g_bit_storage(count);
    size_t *latest = memset(arena_new(arena, size_t, slot_count), 0, slot_count * sizeof(size_t));
    size_t *next = arena_new(arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        next[i] = 0;
        if (!is_enforced_action(records[i]) || !event_has(records[i], FIELD_REQUEST))
            continue;
        const struct value *request = &records[i]->values[FIELD_REQUEST];
        size_t slot = secret_hash(request->text, request->size) & (slot_count - 1);
        while (latest[slot] &&
               !events_agree(records[latest[slot] - 1], records[i], FIELD_BIT(FIELD_REQUEST)))
            slot = (slot + 1) & (slot_count - 1);
        if (latest[slot])
            next[latest[slot] - 1] = i;
        latest[slot] = i + 1;
    }
    return next;
}

/* Lists the enforced actions' events, action by action. Returns how many there are. */
static size_t list_members(const struct event *const *records, size_t record_count,
                           struct member *members, size_t *total, struct arena *arena)
{
    const size_t listed = SIZE_MAX;
    size_t *next = link_requests(records, record_count, arena);
    size_t count = 0;
    for (size_t first = 0; first < record_count; first++) {
        if (next[first] == listed || !is_enforced_action(records[first]))
            continue;
        const size_t start = count;
        size_t at = first;
        do {
            members[count++] = (struct member){ .event = records[at] };
            const size_t following = next[at];
            next[at] = listed;
            at = following;
        } while (at != 0);
        split_request(members + start, count - start, total, arena);
    }
    return count;
}

/* They mostly are in order already, and are large to move. */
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
    struct member *members = arena_new(arena, struct member, record_count);
    size_t total = 0;
    const size_t count = list_members(records, record_count, members, &total, arena);
    const struct event **events = arena_new(arena, const struct event *, count);
    struct action *actions = arena_new(arena, struct action, total);
    for (size_t next = 0, number = 0; number < total; number++) {
        struct action *action = &actions[number];
        action->events = events + next;
        for (action->event_count = 0; next < count && members[next].action == number; next++) {
            events[next] = members[next].event;
            action->event_count++;
        }
        describe(action);
        decide(action);
    }
    sort_actions(actions, total);
    *action_count = total;
    return actions;
}

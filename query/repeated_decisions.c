#include "query/repeated_decisions.h"

#include "base/key_map.h"
#include "event/resource_key.h"

struct request_uses {
    size_t actions; /* that were not denied */
    size_t repeats;
};

/* One source's decisions under one request and rule. */
struct series {
    size_t count;
    struct amounts largest;
};

struct repeated_decisions {
    struct arena *arena;
    struct key_map requests, series;
    struct key_map seen; /* decisions, by all that they say */
};

static bool may_repeat(const struct action *action)
{
    return action->verdict != VERDICT_DENIED && event_has(&action->joined, FIELD_REQUEST);
}

struct repeated_decisions *repeated_decisions_new(const struct run *run, struct arena *arena)
{
    size_t events = 0;
    for (size_t i = 0; i < run->action_count; i++)
        events += run->actions[i].event_count;
    struct repeated_decisions *repeats = arena_new(arena, struct repeated_decisions, 1);
    *repeats = (struct repeated_decisions){ .arena = arena,
                                            .requests = key_map_new(arena, run->action_count),
                                            .series = key_map_new(arena, events),
                                            .seen = key_map_new(arena, events) };
    struct request_uses *unused = arena_new(arena, struct request_uses, run->action_count);
    for (size_t i = 0; i < run->action_count; i++) {
        if (!may_repeat(&run->actions[i]))
            continue;
        unused[i] = (struct request_uses){ 0 };
        struct request_uses *uses = key_map_add(
            &repeats->requests, text_key_of(&run->actions[i].joined, FIELD_REQUEST), &unused[i]);
        uses->actions++;
    }
    return repeats;
}

/* A call's result may repeat its decision, and so may each of its spans. */
static bool only_allows(const struct event *event)
{
    return event_number(event, FIELD_DECISION) == DECISION_ALLOW && !event_is_imported(event) &&
           !event_has(event, FIELD_OUTCOME) && !event_has(event, FIELD_BYTES_IN) &&
           !event_has(event, FIELD_UNTIL);
}

static uint64_t series_key(uint64_t request, const struct event *event)
{
    return key_combine(key_combine(request, text_key_of(event, FIELD_RULE)),
                       key_combine(event_component(event), text_key_of(event, FIELD_SOURCE)));
}

static struct series *find_series(struct repeated_decisions *repeats, uint64_t key)
{
    void **slot = key_map_slot(&repeats->series, key);
    if (!*slot) {
        struct series *series = arena_new(repeats->arena, struct series, 1);
        *series = (struct series){ 0 };
        *slot = series;
    }
    return *slot;
}

/* The action is charged the largest volume, so each decision adds the one that is not. */
static int64_t keep_larger(int64_t *largest, int64_t volume)
{
    const int64_t smaller = MIN(*largest, volume);
    *largest = MAX(*largest, volume);
    return smaller;
}

bool repeated_decisions_take(struct repeated_decisions *repeats, const struct action *action,
                             const struct event *event, struct amounts *added)
{
    if (!may_repeat(action) || !only_allows(event))
        return false;
    const uint64_t request = text_key_of(&action->joined, FIELD_REQUEST);
    const uint64_t key = series_key(request, event);
    const uint64_t content = compared_fields_key(key + event_index(&action->joined), event);
    if (key_map_add(&repeats->seen, content, (void *)event) != event)
        return false;
    struct series *series = find_series(repeats, key);
    int64_t *largest = series->largest.of;
    const struct amounts amounts = { {
        [MEASURE_USES] = 1,
        [MEASURE_RECORDS] =
            keep_larger(&largest[MEASURE_RECORDS], event_number(event, FIELD_RECORDS)),
        [MEASURE_BYTES_OUT] =
            keep_larger(&largest[MEASURE_BYTES_OUT], event_number(event, FIELD_BYTES_OUT)),
    } };
    struct request_uses *uses = key_map_get(&repeats->requests, request);
    if (++series->count <= uses->actions + uses->repeats)
        return false;
    uses->repeats++;
    /* Another action of the request may have been charged these volumes. */
    *added = uses->actions == 1 ? amounts : (struct amounts){ { [MEASURE_USES] = 1 } };
    return true;
}

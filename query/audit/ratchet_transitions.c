/* The ratchet's own promises: it turns one way, and holds a response until all have followed. */
#include "base/hash_table.h"
#include "query/audit/ratchet_index.h"

#include <inttypes.h>

/* By version, the ratchet's own reports first, and then each component's in order of time. */
static int by_version(const void *left, const void *right)
{
    const struct event *a = *(const struct event *const *)left;
    const struct event *b = *(const struct event *const *)right;
    if (version_of(a) != version_of(b))
        return version_of(a) < version_of(b) ? -1 : 1;
    if (event_component(a) == event_component(b))
        return records_compare_by_time(a, b);
    if (event_component(a) == COMPONENT_RATCHET || event_component(b) == COMPONENT_RATCHET)
        return event_component(a) == COMPONENT_RATCHET ? -1 : 1;
    return event_component(a) < event_component(b) ? -1 : 1;
}

static GPtrArray *transitions_of(const struct audit_context *context)
{
    GPtrArray *transitions = g_ptr_array_new();
    for (size_t i = 0; i < context->run->record_count; i++) {
        const struct event *record = context->run->records[i];
        if (!is_enforced(record, KIND_RATCHET))
            continue;
        if (event_has(record, FIELD_RATCHET))
            g_ptr_array_add(transitions, (gpointer)record);
        else
            audit_not_checked(context, "a transition names no version");
    }
    g_ptr_array_sort(transitions, by_version);
    return transitions;
}

static bool both_have_equal(const struct event *left, const struct event *right, enum field_id id)
{
    return event_has(left, id) && event_has(right, id) &&
           value_equal(id, left->values[id], right->values[id]);
}

static bool remove_the_same(const struct event *left, const struct event *right)
{
    if (!event_has(left, FIELD_GRANTS) || !event_has(right, FIELD_GRANTS))
        return true;
    g_autoptr(GHashTable) ours = string_map_new(NULL, NULL);
    g_autoptr(GHashTable) theirs = string_map_new(NULL, NULL);
    FOR_EACH_ITEM(id, left, FIELD_GRANTS)
        g_hash_table_add(ours, (gpointer)id);
    FOR_EACH_ITEM(id, right, FIELD_GRANTS) {
        if (!g_hash_table_contains(ours, id))
            return false;
        g_hash_table_add(theirs, (gpointer)id);
    }
    return g_hash_table_size(ours) == g_hash_table_size(theirs);
}

/* Whether two records of one version tell of one transition: resent, or seen by two components. */
static bool is_echo(const struct event *left, const struct event *right)
{
    const bool is_resent =
        both_have_equal(left, right, FIELD_ID) ||
        (event_time(left) == event_time(right) && order_of(left, right, 0) == ORDER_UNSURE);
    return (is_resent || event_component(left) != event_component(right)) &&
           remove_the_same(left, right);
}

static void check_reversed(const struct audit_context *context)
{
    g_autoptr(GPtrArray) transitions = transitions_of(context);
    if (transitions->len == 0)
        return;
    audit_judged(context);
    g_autoptr(RatchetIndex) index = ratchet_index_new(context->run, KIND_RATCHET);
    for (size_t i = 0; i < transitions->len; i++) {
        const struct event *transition = transitions->pdata[i];
        const struct event *earlier = i > 0 ? transitions->pdata[i - 1] : NULL;
        if (!earlier || version_of(earlier) != version_of(transition)) {
            const struct reached higher = ratchet_index_reached(
                index, COMPONENT_RATCHET, version_of(transition) + 1, transition, context->skew);
            if (higher.order != ORDER_BEFORE)
                continue;
            earlier = higher.record;
        } else if (is_echo(earlier, transition)) {
            continue;
        }
        audit_find(context, CITE(transition, earlier),
                   "the ratchet moved to version %" PRId64 " when it had reached version %" PRId64,
                   version_of(transition), version_of(earlier));
    }
}

const struct audit_rule ratchet_reversed_rule = {
    .name = "ratchet-reversed",
    .promise = "Each transition of a ratchet goes to a higher version.",
    .fields = FIELD_BIT(FIELD_GRANTS) | FIELD_BIT(FIELD_ID),
    .check = check_reversed,
};

/* A version, and whom any report of it awaits. */
struct hold {
    const struct event *transition;
    bool is_stated;                /* some report has `awaiting` */
    bool awaited[COMPONENT_COUNT]; /* COMPONENT_UNKNOWN for a name that is no component's */
};

struct holds {
    const struct audit_context *context;
    struct hold *items; /* by version */
    size_t count;
    GHashTable *by_request;
    struct ratchet_index *acks;
    bool acked_vaguely[COMPONENT_COUNT]; /* without naming a version */
};

static enum component component_named(const char *name)
{
    for (enum component component = COMPONENT_BROKER; component < COMPONENT_COUNT; component++)
        if (g_ascii_strcasecmp(name, field_choice_name(FIELD_COMPONENT, component)) == 0)
            return component;
    return COMPONENT_UNKNOWN;
}

static void gather_holds(struct holds *holds)
{
    g_autoptr(GPtrArray) transitions = transitions_of(holds->context);
    holds->items = arena_new(holds->context->arena, struct hold, transitions->len);
    struct hold *hold = NULL;
    for (size_t i = 0; i < transitions->len; i++) {
        const struct event *transition = transitions->pdata[i];
        if (!hold || version_of(hold->transition) != version_of(transition)) {
            hold = &holds->items[holds->count++];
            *hold = (struct hold){ .transition = transition };
        }
        hold->is_stated = hold->is_stated || event_has(transition, FIELD_AWAITING);
        FOR_EACH_ITEM(name, transition, FIELD_AWAITING)
            hold->awaited[component_named(name)] = true;
        const char *request = event_text(transition, FIELD_REQUEST);
        if (request)
            g_hash_table_insert(holds->by_request, (gpointer)request, hold);
    }
}

/* The last hold whose transition has at most the release's value of a field that rises with them.
 */
static const struct hold *last_up_to(const struct holds *holds, const struct event *release,
                                     enum field_id id)
{
    size_t low = 0;
    for (size_t high = holds->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (event_number(holds->items[middle].transition, id) <= event_number(release, id))
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &holds->items[low - 1] : NULL;
}

/* The hold that a release ends: by its version, else its request, else its time. */
static const struct hold *hold_of(const struct holds *holds, const struct event *release)
{
    const struct hold *hold = last_up_to(holds, release, FIELD_RATCHET);
    if (hold && both_have_equal(hold->transition, release, FIELD_RATCHET))
        return hold;
    const char *request = event_text(release, FIELD_REQUEST);
    hold = request ? g_hash_table_lookup(holds->by_request, request) : NULL;
    return hold || event_has(release, FIELD_RATCHET) ? hold
                                                     : last_up_to(holds, release, FIELD_TIME);
}

static void judge_release(const struct holds *holds, const struct event *release)
{
    const struct audit_context *context = holds->context;
    const struct hold *hold = hold_of(holds, release);
    if (!hold || !hold->is_stated) {
        audit_not_checked(context, "no transition says whom a release had to await");
        return;
    }
    audit_judged(context);
    const int64_t version = version_of(hold->transition);
    const struct event *cited[2 + COMPONENT_COUNT] = { release, hold->transition };
    g_autoptr(GString) laggards = g_string_new(NULL);
    for (enum component component = COMPONENT_UNKNOWN; component < COMPONENT_COUNT; component++) {
        if (!hold->awaited[component])
            continue;
        const struct reached ack =
            ratchet_index_reached(holds->acks, component, version, release, context->skew);
        if (ack.order != ORDER_AFTER)
            continue;
        if (holds->acked_vaguely[component]) {
            audit_not_checked(context, "an acknowledgement names no version");
            continue;
        }
        cited[2 + component] = ack.record;
        g_string_append_printf(laggards, "%s%s (%s)", laggards->len > 0 ? ", " : "",
                               component ? field_choice_name(FIELD_COMPONENT, component)
                                         : "an unknown component",
                               ack.record ? "late" : "missing");
    }
    if (laggards->len > 0)
        audit_find(context, (struct citation){ cited, G_N_ELEMENTS(cited) },
                   "a response was released before ratchet version %" PRId64
                   " was acknowledged by %s",
                   version, laggards->str);
}

static void check_release(const struct audit_context *context)
{
    const struct run *run = context->run;
    struct holds holds = { .context = context };
    bool has_releases = false;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        has_releases = has_releases || is_enforced(record, KIND_RELEASE);
        if (is_enforced(record, KIND_RATCHET_ACK) && !event_has(record, FIELD_RATCHET))
            holds.acked_vaguely[event_component(record)] = true;
    }
    if (!has_releases)
        return;
    g_autoptr(GHashTable) by_request = string_map_new(NULL, NULL);
    g_autoptr(RatchetIndex) acks = ratchet_index_new(run, KIND_RATCHET_ACK);
    holds.by_request = by_request;
    holds.acks = acks;
    gather_holds(&holds);
    for (size_t i = 0; i < run->record_count; i++)
        if (is_enforced(run->records[i], KIND_RELEASE))
            judge_release(&holds, run->records[i]);
}

const struct audit_rule early_release_rule = {
    .name = "early-release",
    .promise = "A held response is released only when every awaited component has acknowledged.",
    .fields = FIELD_BIT(FIELD_AWAITING),
    .check = check_release,
};

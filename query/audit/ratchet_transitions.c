/* The ratchet's own promises: it turns one way, and holds a response until all have followed. */
#include "base/hash_table.h"
#include "query/audit/log_order.h"
#include "query/audit/rule.h"

#include <inttypes.h>

/* By version, the ratchet's own reports first, and then each component's in order of time. */
static int by_version(const void *left, const void *right)
{
    const struct event *a = *(const struct event *const *)left;
    const struct event *b = *(const struct event *const *)right;
    if (event_ratchet(a) != event_ratchet(b))
        return event_ratchet(a) < event_ratchet(b) ? -1 : 1;
    if (event_component(a) == event_component(b))
        return records_compare_by_time(a, b);
    if (event_component(a) == COMPONENT_RATCHET || event_component(b) == COMPONENT_RATCHET)
        return event_component(a) == COMPONENT_RATCHET ? -1 : 1;
    return event_component(a) < event_component(b) ? -1 : 1;
}

static GPtrArray *transitions_of(const struct audit_context *context)
{
    GPtrArray *transitions = g_ptr_array_new();
    for (guint i = 0; i < context->task->transitions->len; i++) {
        const struct event *record = context->task->transitions->pdata[i];
        if (event_is_offline(record))
            audit_not_checked(context, "a transition was made offline, with a version of its own");
        else if (event_has(record, FIELD_RATCHET))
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
static bool is_same_transition(const struct event *left, const struct event *right)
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
    g_autoptr(RatchetIndex) index = ratchet_index_new(
        (const struct event *const *)transitions->pdata, transitions->len, KIND_RATCHET);
    for (size_t i = 0; i < transitions->len; i++) {
        const struct event *transition = transitions->pdata[i];
        const struct event *earlier = i > 0 ? transitions->pdata[i - 1] : NULL;
        if (!earlier || event_ratchet(earlier) != event_ratchet(transition)) {
            const struct reached higher = ratchet_index_reached(
                index, COMPONENT_RATCHET, event_ratchet(transition) + 1, transition, context->skew);
            if (!was_reached_before(higher, transition))
                continue;
            earlier = higher.record;
        } else if (is_same_transition(earlier, transition)) {
            continue;
        }
        audit_find(context, CITE(transition, earlier),
                   "the ratchet moved to version %" PRId64 " when it had reached version %" PRId64,
                   event_ratchet(transition), event_ratchet(earlier));
    }
}

const struct audit_rule ratchet_reversed_rule = {
    .name = "ratchet-reversed",
    .promise = "Each transition of a ratchet goes to a higher version.",
    .fields = FIELD_BIT(FIELD_ID),
    .check = check_reversed,
};

/* A version, and the components whose acknowledgement any report of it awaits. */
struct ack_wait {
    const struct event *transition;
    bool is_stated;                /* some report has `awaiting` */
    bool awaited[COMPONENT_COUNT]; /* COMPONENT_UNKNOWN for a name that is no component's */
};

struct waits {
    const struct audit_context *context;
    struct ack_wait *items; /* by version */
    size_t count;
    GHashTable *by_request; /* NULL for the request of an offline transition */
    struct ratchet_index *acks;
    bool acked_without_version[COMPONENT_COUNT];
};

static enum component component_named(const char *name)
{
    for (enum component component = COMPONENT_BROKER; component < COMPONENT_COUNT; component++)
        if (g_ascii_strcasecmp(name, field_choice_name(FIELD_COMPONENT, component)) == 0)
            return component;
    return COMPONENT_UNKNOWN;
}

static void gather_waits(struct waits *waits)
{
    g_autoptr(GPtrArray) transitions = transitions_of(waits->context);
    waits->items = arena_new(waits->context->arena, struct ack_wait, transitions->len);
    const GPtrArray *all = waits->context->task->transitions;
    for (guint i = 0; i < all->len; i++)
        if (event_is_offline(all->pdata[i]) && event_has(all->pdata[i], FIELD_REQUEST))
            g_hash_table_insert(waits->by_request,
                                (gpointer)event_text(all->pdata[i], FIELD_REQUEST), NULL);
    struct ack_wait *wait = NULL;
    for (size_t i = 0; i < transitions->len; i++) {
        const struct event *transition = transitions->pdata[i];
        if (!wait || event_ratchet(wait->transition) != event_ratchet(transition)) {
            wait = &waits->items[waits->count++];
            *wait = (struct ack_wait){ .transition = transition };
        }
        wait->is_stated = wait->is_stated || event_has(transition, FIELD_AWAITING);
        FOR_EACH_ITEM(name, transition, FIELD_AWAITING)
            wait->awaited[component_named(name)] = true;
        const char *request = event_text(transition, FIELD_REQUEST);
        if (request)
            g_hash_table_insert(waits->by_request, (gpointer)request, wait);
    }
}

/* The last wait whose transition's version or time, as `id` says, is at most the release's. */
static const struct ack_wait *last_up_to(const struct waits *waits, const struct event *release,
                                         enum field_id id)
{
    size_t low = 0;
    for (size_t high = waits->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (event_number(waits->items[middle].transition, id) <= event_number(release, id))
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &waits->items[low - 1] : NULL;
}

/* The wait that a release ends: by its version, else its request, else its time. */
static const struct ack_wait *wait_of(const struct waits *waits, const struct event *release)
{
    const struct ack_wait *wait = last_up_to(waits, release, FIELD_RATCHET);
    if (wait && both_have_equal(wait->transition, release, FIELD_RATCHET))
        return wait;
    const char *request = event_text(release, FIELD_REQUEST);
    wait = request ? g_hash_table_lookup(waits->by_request, request) : NULL;
    return wait || event_has(release, FIELD_RATCHET) ? wait
                                                     : last_up_to(waits, release, FIELD_TIME);
}

static bool ends_offline_wait(const struct waits *waits, const struct event *release)
{
    const char *request = event_text(release, FIELD_REQUEST);
    void *wait = NULL;
    return request && g_hash_table_lookup_extended(waits->by_request, request, NULL, &wait) &&
           !wait;
}

static void judge_release(const struct waits *waits, const struct event *release)
{
    const struct audit_context *context = waits->context;
    const struct ack_wait *wait = wait_of(waits, release);
    if (!wait || !wait->is_stated) {
        audit_not_checked(context, "no transition says whom a release had to await");
        return;
    }
    audit_judged(context);
    const int64_t version = event_ratchet(wait->transition);
    const struct event *cited[2 + COMPONENT_COUNT] = { release, wait->transition };
    g_autoptr(GString) missing = g_string_new(NULL);
    for (enum component component = COMPONENT_UNKNOWN; component < COMPONENT_COUNT; component++) {
        if (!wait->awaited[component])
            continue;
        const struct reached ack =
            ratchet_index_reached(waits->acks, component, version, release, context->skew);
        if (ack.order != ORDER_AFTER)
            continue;
        if (waits->acked_without_version[component]) {
            audit_not_checked(context, "an acknowledgement names no version");
            continue;
        }
        cited[2 + component] = ack.record;
        g_string_append_printf(missing, "%s%s (%s)", missing->len > 0 ? ", " : "",
                               component ? field_choice_name(FIELD_COMPONENT, component)
                                         : "an unknown component",
                               ack.record ? "late" : "missing");
    }
    if (missing->len > 0)
        audit_find(context, (struct citation){ cited, G_N_ELEMENTS(cited) },
                   "a response was released before ratchet version %" PRId64
                   " was acknowledged by %s",
                   version, missing->str);
}

static void check_release(const struct audit_context *context)
{
    const struct run *run = context->run;
    struct waits waits = { .context = context };
    bool has_releases = false;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        has_releases = has_releases || event_is_reported(record, KIND_RELEASE);
        if (event_is_reported(record, KIND_RATCHET_ACK) && !event_has(record, FIELD_RATCHET))
            waits.acked_without_version[event_component(record)] = true;
    }
    if (!has_releases)
        return;
    g_autoptr(GHashTable) by_request = string_map_new(NULL, NULL);
    g_autoptr(RatchetIndex) acks =
        ratchet_index_new(run->records, run->record_count, KIND_RATCHET_ACK);
    waits.by_request = by_request;
    waits.acks = acks;
    gather_waits(&waits);
    for (size_t i = 0; i < run->record_count; i++)
        if (event_is_reported(run->records[i], KIND_RELEASE) &&
            !ends_offline_wait(&waits, run->records[i]))
            judge_release(&waits, run->records[i]);
}

const struct audit_rule early_release_rule = {
    .name = "early-release",
    .promise = "A held response is released only when every awaited component has acknowledged.",
    .fields = FIELD_BIT(FIELD_AWAITING),
    .check = check_release,
};

#include "query/investigate/resource_access.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "query/attribution/claimed.h"

struct inquiry {
    struct touches *touches;
    const struct filter *what, *filter;
    struct leak *leak;
    GHashTable *touchers, *resources; /* from a group's key to the group */
    GString *key;
};

uint64_t touch_count_total(const struct touch_count *count)
{
    return count->reads + count->changes + count->other + count->denied + count->undecided;
}

static void count_allowed(struct touch_count *count, const struct event *joined)
{
    const enum effect effect = (enum effect)event_number(joined, FIELD_EFFECT);
    if (effect == EFFECT_READ) {
        count->reads++;
        failures_add(&count->failed_reads, joined);
    } else if (effect_is_change(effect)) {
        count->changes++;
        failures_add(&count->failed_changes, joined);
    } else {
        count->other++;
        failures_add(&count->failed_other, joined);
    }
    count->unmeasured += !(joined->present & VOLUME_FIELDS);
    count->measured |= joined->present & VOLUME_FIELDS;
    count->records += MIN(event_number(joined, FIELD_RECORDS), INT64_MAX - count->records);
    count->bytes_out += MIN(event_number(joined, FIELD_BYTES_OUT), INT64_MAX - count->bytes_out);
    count->bytes_in += MIN(event_number(joined, FIELD_BYTES_IN), INT64_MAX - count->bytes_in);
}

void touch_count_add(struct touch_count *count, const struct action *action)
{
    const int64_t time = event_time(&action->joined);
    const bool is_first = touch_count_total(count) == 0;
    count->first = is_first ? time : MIN(count->first, time);
    count->last = is_first ? time : MAX(count->last, time);
    count->unattributed += !event_has(&action->joined, FIELD_PRINCIPAL);
    count->claimed += principal_is_claimed(&action->joined);
    count->denied += action->verdict == VERDICT_DENIED;
    count->undecided += action->verdict == VERDICT_UNDECIDED;
    if (action->verdict == VERDICT_ALLOWED)
        count_allowed(count, &action->joined);
}

static const char *group_key(GString *key, const struct event *record, field_set shared)
{
    g_string_truncate(key, 0);
    FOR_EACH_FIELD(id, shared) {
        const char *text =
            fields[id].type == TYPE_ENUM ? event_choice(record, id) : event_text(record, id);
        /* No recorded text holds this byte, which is not UTF-8. */
        g_string_append_c(g_string_append(key, text ? text : ""), '\xff');
    }
    return key->str;
}

/* The group for some fields of a record, or NULL if there is no room for it. */
static struct touch_group *find_group(const struct inquiry *inquiry, GHashTable *groups,
                                      const struct event *record, field_set shared)
{
    struct touch_group *group =
        g_hash_table_lookup(groups, group_key(inquiry->key, record, shared));
    if (group || g_hash_table_size(groups) == TOUCH_GROUPS_MAX)
        return group;
    struct arena *memory = &inquiry->touches->memory;
    struct event common = *record;
    common.present &= shared;
    group = arena_new(memory, struct touch_group, 1);
    *group = (struct touch_group){ .shared = event_copy(&common, memory) };
    g_hash_table_insert(groups, g_strdup(inquiry->key->str), group);
    return group;
}

static void add_to_group(struct touch_groups *all, struct touch_group *group,
                         const struct action *action)
{
    if (!group) {
        all->left_out++;
        return;
    }
    if (touch_count_total(&group->count) == 0)
        g_ptr_array_add(all->groups, group);
    touch_count_add(&group->count, action);
}

/* The record that names the resource. A lower layer may know it by another name than the action. */
static const struct event *find_naming(const struct filter *what, const struct action *action)
{
    if (filter_matches(what, &action->joined))
        return &action->joined;
    for (size_t i = 0; i < action->event_count; i++)
        if (filter_matches(what, action->events[i]))
            return action->events[i];
    return NULL;
}

static enum visit count_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    const struct inquiry *inquiry = context;
    struct touches *touches = inquiry->touches;
    truncations_note(&touches->truncations, run);
    bool touched = false;
    for (size_t i = 0; i < run->action_count; i++) {
        const struct action *action = &run->actions[i];
        const struct event *naming = find_naming(inquiry->what, action);
        if (!naming || !filter_matches_action(inquiry->filter, action))
            continue;
        touched = true;
        touch_count_add(&touches->total, action);
        add_to_group(&touches->touchers,
                     find_group(inquiry, inquiry->touchers, &action->joined, TOUCHER_FIELDS),
                     action);
        add_to_group(&touches->resources,
                     find_group(inquiry, inquiry->resources, naming, FIELD_BIT(FIELD_RESOURCE)),
                     action);
        if (inquiry->leak)
            leak_note_touch(inquiry->leak, action);
    }
    touches->tasks += run->id && touched;
    return VISIT_NEXT;
}

static int by_weight(const void *left, const void *right)
{
    const struct touch_count *a = &(*(const struct touch_group *const *)left)->count;
    const struct touch_count *b = &(*(const struct touch_group *const *)right)->count;
    if (a->changes != b->changes)
        return a->changes > b->changes ? -1 : 1;
    if (touch_count_total(a) != touch_count_total(b))
        return touch_count_total(a) > touch_count_total(b) ? -1 : 1;
    return COMPARE(a->first, b->first);
}

static enum visit count_span(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct inquiry *inquiry = context;
    inquiry->touches->spans_without_tool +=
        event_kind(record) == KIND_SPAN_REQUEST && filter_matches(inquiry->filter, record);
    return VISIT_NEXT;
}

/* Some frameworks lose a request's parent, so "no actions" does not mean that none was made. */
static bool count_spans(struct inquiry *inquiry, struct history *history, GError **error)
{
    enum trace_use use = TRACES_UNUSED;
    const field_set wanted = FIELD_BIT(FIELD_KIND) | filter_fields(inquiry->filter);
    return history_trace_use(history, &use, error) &&
           (use != TRACES_OF_SPANS ||
            history_scan(history, inquiry->what, wanted, count_span, inquiry, error));
}

bool touches_compute(struct touches *touches, struct history *history, const struct filter *what,
                     const struct filter *filter, struct leak *leak, GError **error)
{
    g_autoptr(GHashTable) touchers = text_table_new(g_free, NULL);
    g_autoptr(GHashTable) resources = text_table_new(g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    struct inquiry inquiry = { touches, what, filter, leak, touchers, resources, key };
    touches->touchers.groups = g_ptr_array_new();
    touches->resources.groups = g_ptr_array_new();
    const field_set wanted = VOLUME_FIELDS | TOUCHER_FIELDS | filter_fields(filter);
    if (!history_runs(history, what, wanted, count_run, &inquiry, error) ||
        !count_spans(&inquiry, history, error))
        return false;
    g_ptr_array_sort(touches->touchers.groups, by_weight);
    g_ptr_array_sort(touches->resources.groups, by_weight);
    return true;
}

void touches_clear(struct touches *touches)
{
    g_clear_pointer(&touches->touchers.groups, g_ptr_array_unref);
    g_clear_pointer(&touches->resources.groups, g_ptr_array_unref);
    truncations_clear(&touches->truncations);
    arena_clear(&touches->memory);
}

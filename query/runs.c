/* Gathers whole runs in bounded memory.
 *
 *     select   the groups in which a record matches: a group is a task id, else a request
 *     measure  where each of them ends
 *     gather   their records as compact rows, and release each at its end
 *
 * Too many groups are halved by a hash of their names. A group that would pass the budget of bytes
 * is put off until the next gathering. Groups are known by a hash alone, which is safe because
 * they are split by task and tenant on release. */
#include "base/order.h"
#include "query/history.h"

#include "base/table.h"
#include "event/row.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    RUNS_MAX = 1 << 19,
    OPEN_BYTES_MAX = 64 << 20,
    NAMED_TASKS_MAX = 1 << 14, /* more than these are not worth naming to the store */
    GROUP_BYTES = 64,          /* what the allocator adds to an open group, roughly */
};

#define GROUP_FIELDS (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_REQUEST))

struct group {
    uint64_t last;
    GString *rows;
    uint32_t round; /* the gathering that may take it; 0 once it is released */
};

struct walk {
    struct history *history;
    struct run_budget budget;
    const struct filter *filter;
    field_set wanted;
    run_visitor *visit;
    void *context;
    bool stopped;
};

/* The groups whose stable hash leaves `remainder` when divided by `divisor`. */
struct share {
    struct walk *walk;
    uint64_t divisor, remainder;
    GHashTable *groups;
    struct arena group_memory, run_memory;
    struct filter *tasks; /* names every selected record's task, or is NULL */
    bool has_loners;      /* selected records with neither task nor request */
    bool overflowed;
    uint32_t round;
    size_t open_bytes, open_groups, released;
};

static void group_clear(void *data)
{
    struct group *group = data;
    if (group->rows)
        g_string_free(g_steal_pointer(&group->rows), true);
}

static void share_clear(struct share *share)
{
    g_hash_table_unref(share->groups);
    arena_clear(&share->group_memory);
    arena_clear(&share->run_memory);
    filter_free(share->tasks);
}

typedef struct share Share;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Share, share_clear)

static const struct value *group_name(const struct event *record)
{
    if (event_has(record, FIELD_TASK))
        return &record->values[FIELD_TASK];
    return event_has(record, FIELD_REQUEST) ? &record->values[FIELD_REQUEST] : NULL;
}

static gpointer group_key(const struct value *name)
{
    return GSIZE_TO_POINTER(secret_hash(name->text, name->size));
}

static struct group *find_group(const struct share *share, const struct value *name)
{
    return name ? g_hash_table_lookup(share->groups, group_key(name)) : NULL;
}

static bool in_share(const struct share *share, const struct value *name)
{
    if (!name || share->divisor == 1)
        return share->remainder == 0;
    return XXH3_64bits(name->text, name->size) % share->divisor == share->remainder;
}

static enum visit select_group(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct share *share = context;
    const struct value *name = group_name(record);
    if (!in_share(share, name))
        return VISIT_NEXT;
    if (!event_has(record, FIELD_TASK) || g_hash_table_size(share->groups) > NAMED_TASKS_MAX)
        g_clear_pointer(&share->tasks, filter_free);
    if (!name) {
        share->has_loners = true;
        return VISIT_NEXT;
    }
    if (share->tasks)
        filter_add_exact(share->tasks, FIELD_TASK, name->text);
    struct group *group = find_group(share, name);
    if (!group) {
        group = arena_new(&share->group_memory, struct group, 1);
        g_hash_table_insert(share->groups, group_key(name), group);
    }
    *group = (struct group){ .last = event_index(record), .round = 1 };
    share->overflowed = g_hash_table_size(share->groups) > share->walk->budget.runs;
    return share->overflowed ? VISIT_STOP : VISIT_NEXT;
}

static enum visit measure_group(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct group *group = find_group(context, group_name(record));
    if (group)
        group->last = event_index(record);
    return VISIT_NEXT;
}

/* A broker's record of that kind before any other's, then the first. */
static const struct event *find_landmark(const struct run *run, enum kind kind)
{
    const struct event *first = NULL;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (event_kind(record) != kind || event_component(record) == COMPONENT_MODEL)
            continue;
        if (event_component(record) == COMPONENT_BROKER)
            return record;
        first = first ? first : record;
    }
    return first;
}

const struct event *run_dispatch(const struct run *run)
{
    if (run->start && event_has(run->start, FIELD_TEMPLATE))
        return run->start;
    for (size_t i = 0; run->id && i < run->record_count; i++)
        if (event_has(run->records[i], FIELD_TEMPLATE) &&
            event_component(run->records[i]) != COMPONENT_MODEL)
            return run->records[i];
    return NULL;
}

static enum visit visit_run(struct share *share, const struct event *const *records, size_t count,
                            GError **error)
{
    struct walk *walk = share->walk;
    bool selected = false;
    for (size_t i = 0; i < count && !selected; i++)
        selected = filter_matches(walk->filter, records[i]);
    if (!selected)
        return VISIT_NEXT;
    struct run run = {
        .id = event_text(records[0], FIELD_TASK),
        .records = records,
        .record_count = count,
    };
    if (run.id) {
        run.start = find_landmark(&run, KIND_TASK_START);
        run.end = find_landmark(&run, KIND_TASK_END);
    }
    run.actions = actions_join(records, count, &share->run_memory, &run.action_count);
    const enum visit next = walk->visit(&run, walk->context, error);
    walk->stopped = next == VISIT_STOP;
    return next;
}

static int compare_owners(const struct event *left, const struct event *right)
{
    const int order = g_strcmp0(event_text(left, FIELD_TASK), event_text(right, FIELD_TASK));
    return order ? order
                 : g_strcmp0(event_text(left, FIELD_TENANT), event_text(right, FIELD_TENANT));
}

static int by_owner(const void *left, const void *right)
{
    const struct event *a = *(const struct event *const *)left;
    const struct event *b = *(const struct event *const *)right;
    const int order = compare_owners(a, b);
    return order ? order : COMPARE(event_index(a), event_index(b));
}

/* Records that name no tenant belong with the others, as long as those name only one. */
static bool is_one_run(const struct event *const *records, size_t count)
{
    const char *tenant = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *own = event_text(records[i], FIELD_TENANT);
        tenant = tenant ? tenant : own;
        if ((own && strcmp(own, tenant) != 0) ||
            g_strcmp0(event_text(records[i], FIELD_TASK), event_text(records[0], FIELD_TASK)) != 0)
            return false;
    }
    return true;
}

static enum visit release(struct share *share, const GString *rows, GError **error)
{
    arena_reset(&share->run_memory);
    g_autoptr(GPtrArray) decoded = g_ptr_array_new();
    for (struct cursor in = cursor_over(bytes_of(rows)); in.left > 0;) {
        struct event *record = arena_new(&share->run_memory, struct event, 1);
        event_init(record);
        row_decode(&in, record);
        g_ptr_array_add(decoded, record);
    }
    const struct event *const *records = (const struct event *const *)decoded->pdata;
    const size_t count = decoded->len;
    if (is_one_run(records, count))
        return visit_run(share, records, count, error);

    g_ptr_array_sort(decoded, by_owner);
    enum visit next = VISIT_NEXT;
    for (size_t first = 0, end = 1; first < count && next == VISIT_NEXT; first = end++) {
        while (end < count && compare_owners(records[first], records[end]) == 0)
            end++;
        next = visit_run(share, records + first, end - first, error);
    }
    return next;
}

static void close_group(struct share *share, struct group *group, uint32_t round)
{
    share->open_bytes -= GROUP_BYTES + group->rows->allocated_len;
    share->open_groups--;
    group_clear(group);
    group->round = round;
}

static void hold(struct share *share, struct group *group, const struct event *record)
{
    if (group->rows) {
        share->open_bytes -= GROUP_BYTES + group->rows->allocated_len;
    } else {
        group->rows = g_string_new(NULL);
        share->open_groups++;
    }
    row_encode(group->rows, record, ALL_FIELDS);
    share->open_bytes += GROUP_BYTES + group->rows->allocated_len;
}

static enum visit gather(struct event *record, void *context, GError **error)
{
    struct share *share = context;
    const struct value *name = group_name(record);
    if (!name && share->has_loners && share->round == 1) {
        /* Copied, since attributed texts would not survive the visitor's use of the history. */
        arena_reset(&share->run_memory);
        const struct event *loner = event_copy(record, &share->run_memory);
        return visit_run(share, &loner, 1, error);
    }
    struct group *group = find_group(share, name);
    if (!group || group->round != share->round)
        return VISIT_NEXT;
    hold(share, group, record);
    if (event_index(record) == group->last) {
        const enum visit next = release(share, group->rows, error);
        close_group(share, group, 0);
        share->released++;
        return next;
    }
    if (share->open_bytes > share->walk->budget.bytes && share->open_groups > 1)
        close_group(share, group, share->round + 1);
    return VISIT_NEXT;
}

static bool gather_share(struct share *share, GError **error)
{
    const struct walk *walk = share->walk;
    const size_t count = g_hash_table_size(share->groups);
    if (count == 0 && !share->has_loners)
        return true;
    g_autoptr(Filter) everything = filter_new();
    const struct filter *scope = share->tasks ? share->tasks : everything;
    if (filter_fields(walk->filter) &&
        !history_scan(walk->history, scope, GROUP_FIELDS, measure_group, share, error))
        return false;
    do {
        share->round++;
        const size_t before = share->released;
        if (!history_scan(walk->history, scope, walk->wanted, gather, share, error))
            return false;
        if (!walk->stopped && count > 0 && share->released == before)
            return fail(error, ERROR_FAILED, "records left the log while it was being read");
    } while (!walk->stopped && share->released < count);
    return true;
}

static bool walk_share(struct walk *walk, uint64_t divisor, uint64_t remainder, bool *overflowed,
                       GError **error)
{
    g_auto(Share) share = {
        .walk = walk,
        .divisor = divisor,
        .remainder = remainder,
        .groups = g_hash_table_new_full(NULL, NULL, NULL, group_clear),
        .tasks = filter_fields(walk->filter) ? filter_new() : NULL,
    };
    if (!history_scan(walk->history, walk->filter, GROUP_FIELDS, select_group, &share, error))
        return false;
    *overflowed = share.overflowed;
    return share.overflowed || gather_share(&share, error);
}

bool history_runs_within(struct history *history, struct run_budget budget,
                         const struct filter *filter, field_set wanted, run_visitor *visit,
                         void *context, GError **error)
{
    wanted |= JOIN_FIELDS | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | filter_fields(filter);
    struct walk walk = { history, budget, filter, wanted, visit, context, false };
    /* Depth first through the tree in which share (d, r) has the halves (2d, r) and (2d, r + d). */
    uint64_t divisor = 1;
    uint64_t remainder = 0;
    while (!walk.stopped) {
        bool overflowed = false;
        if (!walk_share(&walk, divisor, remainder, &overflowed, error))
            return false;
        if (overflowed && divisor > UINT32_MAX)
            return fail(error, ERROR_FAILED, "too many task ids share one hash");
        if (overflowed) {
            divisor *= 2;
            continue;
        }
        for (; divisor > 1 && remainder >= divisor / 2; divisor /= 2)
            remainder -= divisor / 2;
        if (divisor == 1)
            break;
        remainder += divisor / 2;
    }
    return true;
}

bool history_runs(struct history *history, const struct filter *filter, field_set wanted,
                  run_visitor *visit, void *context, GError **error)
{
    const struct run_budget budget = { .runs = RUNS_MAX, .bytes = OPEN_BYTES_MAX };
    return history_runs_within(history, budget, filter, wanted, visit, context, error);
}

const struct event *run_witness(const struct run *run, enum field_id id)
{
    if (run->start && event_has(run->start, id))
        return run->start;
    for (size_t i = 0; i < run->record_count; i++)
        if (event_has(run->records[i], id) && event_component(run->records[i]) != COMPONENT_MODEL)
            return run->records[i];
    return NULL;
}

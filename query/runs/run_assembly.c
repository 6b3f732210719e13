#include "query/runs/run_assembly.h"

#include "base/order.h"
#include "event/row.h"
#include "policy/task_state.h"

const struct event *run_dispatch(const struct run *run)
{
    return task_dispatch(run->records, run->record_count, run->start);
}

const struct event *run_record_with(const struct run *run, enum field_id id)
{
    if (run->start && event_has(run->start, id))
        return run->start;
    for (size_t i = 0; i < run->record_count; i++)
        if (event_has(run->records[i], id) && event_component(run->records[i]) != COMPONENT_MODEL)
            return run->records[i];
    return NULL;
}

static enum visit visit_run(struct run_assembly *assembly, const struct event *const *records,
                            size_t count, GError **error)
{
    /* What was left out may be all that matched. */
    bool selected = assembly->left_out > 0;
    for (size_t i = 0; i < count && !selected; i++)
        selected = filter_matches(assembly->filter, records[i]);
    if (!selected)
        return VISIT_NEXT;
    struct run run = {
        .id = event_text(records[0], FIELD_TASK),
        .records = records,
        .record_count = count,
        .left_out = assembly->left_out,
    };
    for (size_t i = 0; i < count; i++)
        run.has_cycle |= event_number(records[i], FIELD_TRACE_FAULT) == TRACE_FAULT_CYCLE;
    const struct task_bounds bounds = task_bounds_of(records, count, &assembly->memory);
    run.start = bounds.starts.counted;
    run.end = bounds.end;
    run.actions = actions_join(records, count, &assembly->memory, &run.action_count);
    return assembly->visit(&run, assembly->context, error);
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

static bool has_start(const struct event *const *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (event_is_reported(records[i], KIND_TASK_START))
            return true;
    return false;
}

/* The end of the records, sorted by owner, that have the owner of the one at `first`. */
static size_t end_of_owner(const struct event *const *records, size_t count, size_t first)
{
    size_t end = first + 1;
    while (end < count && compare_owners(records[first], records[end]) == 0)
        end++;
    return end;
}

/* A transition may name a tenant where its task has none (event_acts_on_task()). Unless that tenant
 * started a task of the same id, the transition loses its tenant, and so joins the task's run.
 * The records are sorted by owner, which puts a task's records without a tenant first. */
static void join_transitions(GPtrArray *sorted)
{
    const struct event *const *records = (const struct event *const *)sorted->pdata;
    const char *started_without_tenant = NULL;
    for (size_t first = 0, end = 0; first < sorted->len; first = end) {
        end = end_of_owner(records, sorted->len, first);
        const char *task = event_text(records[first], FIELD_TASK);
        if (has_start(records + first, end - first)) {
            if (!event_has(records[first], FIELD_TENANT))
                started_without_tenant = task;
        } else if (task && g_strcmp0(task, started_without_tenant) == 0) {
            for (size_t i = first; i < end; i++)
                if (event_is_reported(records[i], KIND_RATCHET))
                    event_unset(sorted->pdata[i], FIELD_TENANT);
        }
    }
    g_ptr_array_sort(sorted, by_owner);
}

/* A broker's start that does not count, though no other broker's does, is another owner's. */
static bool has_foreign_start(const struct event *const *records, size_t count)
{
    struct task_starts starts = { 0 };
    bool has_brokers = false;
    for (size_t i = 0; i < count; i++) {
        if (!event_is_reported(records[i], KIND_TASK_START))
            continue;
        task_starts_add(&starts, records[i]);
        has_brokers |= event_component(records[i]) == COMPONENT_BROKER;
    }
    return has_brokers && event_component(starts.counted) != COMPONENT_BROKER;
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
    return !tenant || !has_foreign_start(records, count);
}

void run_rows_add(GString *rows, const struct event *record)
{
    const bool is_first = rows->len == 0;
    if (is_first)
        put_le64(rows, 0);
    if (is_first || event_number(record, FIELD_TRACE_FAULT) != TRACE_FAULT_OVERSIZED) {
        attributed_row_encode(rows, record, ALL_FIELDS);
        return;
    }
    struct cursor in = cursor_over(bytes_of(rows));
    const uint64_t left_out = GUINT64_TO_LE(cursor_le64(&in) + 1);
    memcpy(rows->str, &left_out, sizeof left_out);
}

enum visit run_assembly_visit(struct run_assembly *assembly, struct bytes rows, GError **error)
{
    arena_reset(&assembly->memory);
    g_autoptr(GPtrArray) decoded = g_ptr_array_new();
    struct cursor in = cursor_over(rows);
    assembly->left_out = cursor_le64(&in);
    while (in.left > 0) {
        struct event *record = arena_new(&assembly->memory, struct event, 1);
        attributed_row_decode(&in, record);
        g_ptr_array_add(decoded, record);
    }
    const struct event *const *records = (const struct event *const *)decoded->pdata;
    const size_t count = decoded->len;
    if (is_one_run(records, count))
        return visit_run(assembly, records, count, error);

    g_ptr_array_sort(decoded, by_owner);
    join_transitions(decoded);
    enum visit next = VISIT_NEXT;
    for (size_t first = 0, end = 0; first < count && next == VISIT_NEXT; first = end) {
        end = end_of_owner(records, count, first);
        next = visit_run(assembly, records + first, end - first, error);
    }
    return next;
}

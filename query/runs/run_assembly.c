#include "query/runs/run_assembly.h"

#include "base/order.h"
#include "event/row.h"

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

static int64_t end_of_span(const struct event *span)
{
    return MAX(event_time(span), event_number(span, FIELD_UNTIL));
}

/* A task that nobody started runs from its first agent span to the one that ends last. Ties go by
 * what the spans say, and not by their arrival. */
static void bound_by_agents(struct run *run, struct arena *arena)
{
    const struct event *last = NULL;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *span = run->records[i];
        if (event_kind(span) != KIND_SPAN_AGENT || event_component(span) != COMPONENT_HARNESS)
            continue;
        if (!run->start || records_compare_by_time(span, run->start) < 0)
            run->start = span;
        const int order = last ? COMPARE(end_of_span(span), end_of_span(last)) : 1;
        if (order > 0 || (order == 0 && event_number(span, FIELD_OUTCOME) != OUTCOME_SUCCESS))
            last = span;
    }
    if (!last || run->end)
        return;
    struct event *end = arena_new(arena, struct event, 1);
    *end = *last;
    event_set_number(end, FIELD_TIME, end_of_span(last));
    run->end = end;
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
    if (run.id) {
        run.start = find_landmark(&run, KIND_TASK_START);
        run.end = find_landmark(&run, KIND_TASK_END);
    }
    if (run.id && !run.start)
        bound_by_agents(&run, &assembly->memory);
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

void run_rows_add(GString *rows, const struct event *record)
{
    const bool is_first = rows->len == 0;
    if (is_first)
        put_le64(rows, 0);
    if (is_first || event_number(record, FIELD_TRACE_FAULT) != TRACE_FAULT_OVERSIZED) {
        row_encode(rows, record, ALL_FIELDS);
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
        event_init(record);
        row_decode(&in, record);
        g_ptr_array_add(decoded, record);
    }
    const struct event *const *records = (const struct event *const *)decoded->pdata;
    const size_t count = decoded->len;
    if (is_one_run(records, count))
        return visit_run(assembly, records, count, error);

    g_ptr_array_sort(decoded, by_owner);
    enum visit next = VISIT_NEXT;
    for (size_t first = 0, end = 1; first < count && next == VISIT_NEXT; first = end++) {
        while (end < count && compare_owners(records[first], records[end]) == 0)
            end++;
        next = visit_run(assembly, records + first, end - first, error);
    }
    return next;
}

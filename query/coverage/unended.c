/* Starts and ends are sorted together, so that the first of a task's marks says how it stands:
 *
 *     marks:   task and tenant | NUL | u8 mark  ->  nothing for an end, else a start
 *     listed:  be64 index                       ->  start
 *     start  = signed deadline | row */
#include "query/coverage/unended.h"

#include "base/sorter.h"
#include "event/row.h"
#include "query/coverage/silence.h"

#define START_FIELDS                                                             \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_SOURCE) | \
     FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TIME))

enum mark {
    MARK_END,
    MARK_BROKERS_START,
    MARK_OTHER_START,
};

struct unended {
    struct sorter *marks, *listed;
    GString *key, *start;
    bool has_starts;
};

struct unended *unended_new(void)
{
    const struct unended unended = { sorter_new(SORTER_BYTES), sorter_new(SORTER_BYTES),
                                     g_string_new(NULL), g_string_new(NULL), false };
    return g_memdup2(&unended, sizeof unended);
}

void unended_free(struct unended *unended)
{
    if (!unended)
        return;
    sorter_free(unended->marks);
    sorter_free(unended->listed);
    g_string_free(unended->key, true);
    g_string_free(unended->start, true);
    g_free(unended);
}

static void add_mark(struct unended *unended, const char *task, const char *tenant, enum mark mark,
                     struct bytes start)
{
    tenant_key(unended->key, tenant, task);
    put_u8(unended->key, 0);
    put_u8(unended->key, (uint8_t)mark);
    sorter_add(unended->marks, (struct pair){ bytes_of(unended->key), start });
}

void unended_add_start(struct unended *unended, const struct event *start, int64_t deadline)
{
    put_signed(g_string_truncate(unended->start, 0), deadline);
    row_encode(unended->start, start, START_FIELDS);
    add_mark(unended, event_text(start, FIELD_TASK), event_text(start, FIELD_TENANT),
             event_component(start) == COMPONENT_BROKER ? MARK_BROKERS_START : MARK_OTHER_START,
             bytes_of(unended->start));
    unended->has_starts = true;
}

/* A tenant's end also ends a start that names none. */
static enum visit add_end(struct event *end, void *unended, GError **error G_GNUC_UNUSED)
{
    const char *task = event_text(end, FIELD_TASK);
    if (!task || event_component(end) == COMPONENT_MODEL)
        return VISIT_NEXT;
    add_mark(unended, task, NULL, MARK_END, (struct bytes){ 0 });
    if (event_has(end, FIELD_TENANT))
        add_mark(unended, task, event_text(end, FIELD_TENANT), MARK_END, (struct bytes){ 0 });
    return VISIT_NEXT;
}

static bool add_ends(struct unended *unended, struct history *history, GError **error)
{
    g_autoptr(Filter) ends = filter_new();
    filter_require(ends, FIELD_KIND, UINT64_C(1) << KIND_TASK_END);
    const field_set wanted =
        FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_COMPONENT);
    return history_scan(history, ends, wanted, add_end, unended, error);
}

static struct unended_task task_from(struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    const int64_t deadline = cursor_signed(&in);
    struct event start;
    event_init(&start);
    row_decode(&in, &start);
    return (struct unended_task){
        .task = event_text(&start, FIELD_TASK),
        .tenant = event_text(&start, FIELD_TENANT),
        .source = event_text(&start, FIELD_SOURCE),
        .index = event_index(&start),
        .started = event_time(&start),
        .deadline = deadline,
    };
}

static void judge(struct unended *unended, struct bytes start, int64_t now,
                  struct unended_counts *counts)
{
    const struct unended_task task = task_from(start);
    if (task.deadline != INT64_MAX && task.deadline > now) {
        counts->running++;
        return;
    }
    counts->listed++;
    put_be64(g_string_truncate(unended->key, 0), task.index);
    sorter_add(unended->listed, (struct pair){ bytes_of(unended->key), start });
}

bool unended_settle(struct unended *unended, struct history *history, int64_t now,
                    struct unended_counts *counts, GError **error)
{
    *counts = (struct unended_counts){ 0 };
    if (unended->has_starts && !add_ends(unended, history, error))
        return false;
    g_autoptr(Sorter) marks = g_steal_pointer(&unended->marks);
    g_autoptr(GString) settled = g_string_new(NULL);
    for (struct pair mark; sorter_next(marks, &mark);) {
        const char *name = (const char *)mark.key.at;
        if (g_str_equal(name, settled->str))
            continue;
        g_string_assign(settled, name);
        if (mark.value.size > 0)
            judge(unended, mark.value, now, counts);
    }
    return sorter_check(marks, error);
}

bool unended_visit(struct unended *unended, unended_visitor *visit, void *context, GError **error)
{
    sorter_rewind(unended->listed);
    for (struct pair pair; sorter_next(unended->listed, &pair);) {
        const struct unended_task task = task_from(pair.value);
        if (!visit(&task, context))
            break;
    }
    return sorter_check(unended->listed, error);
}

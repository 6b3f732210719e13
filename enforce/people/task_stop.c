#include "enforce/people/task_stop.h"

#include "base/hash_table.h"
#include "base/text.h"
#include "enforce/people/personal_event.h"
#include "event/time_format.h"
#include "query/approvals/task_states.h"
#include "query/investigate/family.h"

#define NAME_FIELDS (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT))

enum {
    TENANTS_SHOWN = 10
};

/* Tasks, each known by one record with NAME_FIELDS. */
typedef struct task_set {
    GPtrArray *names;
    GHashTable *keys;
    struct arena memory;
} TaskSet;

static void task_set_clear(struct task_set *set)
{
    g_clear_pointer(&set->names, g_ptr_array_unref);
    g_clear_pointer(&set->keys, g_hash_table_unref);
    arena_clear(&set->memory);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TaskSet, task_set_clear)

static enum visit note_task(const struct event *record, struct row_group group G_GNUC_UNUSED,
                            void *context)
{
    struct task_set *set = context;
    if (event_has(record, FIELD_TASK) && event_component(record) != COMPONENT_MODEL &&
        g_hash_table_add(set->keys, task_key_of(record)))
        g_ptr_array_add(set->names, event_copy(record, &set->memory));
    return VISIT_NEXT;
}

static bool task_set_read(struct task_set *set, struct history *history,
                          const struct filter *filter, GError **error)
{
    set->names = g_ptr_array_new();
    set->keys = string_map_new(g_free, NULL);
    return history_scan_groups(history, filter, NAME_FIELDS | FIELD_BIT(FIELD_COMPONENT), note_task,
                               set, error);
}

/* A stop cannot be undone, so the start of an id is only a hint. */
static void refuse_unknown(struct log_reader *log, const struct stop_order *order, GError **error)
{
    g_autofree char *typed = redactor_clean(log->redactor, FIELD_TASK, order->task);
    g_autofree char *longer = NULL;
    if (family_find_task(log->history, log->filter, typed, &longer, NULL) && longer &&
        !g_str_equal(longer, typed))
        fail(error, ERROR_USAGE, "no task \"%s\" is in the log; did you mean \"%s\"?", typed,
             longer);
    else
        fail(error, ERROR_USAGE, "no task \"%s\" is in the log%s; see aalog tasks", typed,
             order->tenant ? " for that tenant" : "");
}

static void refuse_ambiguous(const GPtrArray *names, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, TENANTS_SHOWN); i++) {
        const char *tenant = event_text(names->pdata[i], FIELD_TENANT);
        g_string_append_printf(list, "%s--tenant \"%s\"", i ? " or " : "", tenant ? tenant : "");
    }
    fail(error, ERROR_USAGE, "%u tenants have such a task: add %s", names->len, list->str);
}

/* `namesakes` gets every tenant's task of that id. */
static const struct event *find_task(struct log_reader *log, const struct stop_order *order,
                                     struct task_set *namesakes, GError **error)
{
    g_autoptr(Filter) by_id = typed_task_filter(log, order->task, NULL);
    g_autoptr(Filter) meant = typed_task_filter(log, order->task, order->tenant);
    if (!task_set_read(namesakes, log->history, by_id, error))
        return NULL;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; i < namesakes->names->len; i++)
        if (filter_matches(meant, namesakes->names->pdata[i]))
            g_ptr_array_add(found, namesakes->names->pdata[i]);
    if (found->len == 1)
        return found->pdata[0];
    if (found->len == 0)
        refuse_unknown(log, order, error);
    else
        refuse_ambiguous(found, error);
    return NULL;
}

static bool find_descendants(struct history *history, const char *id, struct task_set *below,
                             GError **error)
{
    g_autoptr(Filter) family = family_filter(history, id, error);
    if (!family)
        return false;
    g_autoptr(Filter) children = filter_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, filter_exact_texts(family, FIELD_TASK));
    for (void *parent = NULL; g_hash_table_iter_next(&each, &parent, NULL);)
        filter_add_exact(children, FIELD_PARENT_TASK, parent);
    return task_set_read(below, history, children, error);
}

/* Where another tenant has a task of the same id, a child must be of this one's very tenant. */
static bool is_own_descendant(const struct event *task, const struct event *root, bool is_id_shared)
{
    if (events_agree(task, root, FIELD_BIT(FIELD_TASK)))
        return false;
    if (is_id_shared)
        return events_agree(task, root, FIELD_BIT(FIELD_TENANT));
    return !known_to_differ(event_text(task, FIELD_TENANT), event_text(root, FIELD_TENANT));
}

/* NULL if the task runs, or could be resumed. An expired one could get a later start. */
static const struct event *final_end_of(const struct task_states *states, const struct event *name)
{
    const struct known_task *task = task_states_find(states, name);
    const struct event *end = task ? task->state.end : NULL;
    return end && !end_can_be_undone(end) ? end : NULL;
}

/* The end has no outcome: the run neither succeeded, nor failed for want of a grant. */
static struct event *make_stop(const struct event *name, const json_t *person, struct arena *arena)
{
    struct event *end = personal_event_new(KIND_TASK_END, event_text(name, FIELD_TASK),
                                           event_text(name, FIELD_TENANT), person, arena);
    event_append_attr(end, STOPPED_BY_ATTR, json_text_at(person, "by"), arena);
    return end;
}

static bool append_ends(struct store *store, GPtrArray *ends, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    for (guint i = 0; i < ends->len; i++)
        batch_add(batch, ends->pdata[i]);
    if (!store_append(store, &batch, 1, error))
        return false;
    for (guint i = 0; i < ends->len; i++)
        event_set_number(ends->pdata[i], FIELD_INDEX, (int64_t)batch_index(batch, i));
    return true;
}

/* The first of `family` is the task that was named. */
static bool stop_family(struct log_reader *log, const struct author *author,
                        const GPtrArray *family, struct stopped_tasks *stopped, GError **error)
{
    g_autoptr(GHashTable) ids = string_map_new(NULL, NULL);
    for (guint i = 0; i < family->len; i++)
        g_hash_table_add(ids, (void *)event_text(family->pdata[i], FIELD_TASK));
    g_auto(TaskStates) states = { 0 };
    if (!task_states_read(&states, log->history, ids, TASKS_ALL, error))
        return false;
    g_autoptr(json_t) person = person_to_json(author, log->redactor);
    for (guint i = 0; i < family->len; i++)
        if (!final_end_of(&states, family->pdata[i]))
            g_ptr_array_add(stopped->ends, make_stop(family->pdata[i], person, &stopped->memory));
    const struct event *end = final_end_of(&states, family->pdata[0]);
    stopped->earlier_end = end ? event_copy(end, &stopped->memory) : NULL;
    if (stopped->ends->len > 0 || !end)
        return append_ends(log->store, stopped->ends, error);
    return end_stopped_by(end) ||
           fail(error, ERROR_INPUT, "the task \"%s\" ended for good at %s, so nothing was stopped",
                event_text(end, FIELD_TASK), format_time(event_time(end)).text);
}

bool task_stop(struct log_reader *log, const struct stop_order *order,
               struct stopped_tasks *stopped, GError **error)
{
    stopped->ends = g_ptr_array_new();
    g_auto(TaskSet) namesakes = { 0 };
    g_auto(TaskSet) below = { 0 };
    const struct event *root = find_task(log, order, &namesakes, error);
    if (!root || !find_descendants(log->history, event_text(root, FIELD_TASK), &below, error))
        return false;
    g_autoptr(GPtrArray) family = g_ptr_array_new();
    g_ptr_array_add(family, (void *)root);
    for (guint i = 0; i < below.names->len; i++)
        if (is_own_descendant(below.names->pdata[i], root, namesakes.names->len > 1))
            g_ptr_array_add(family, below.names->pdata[i]);
    return stop_family(log, &order->author, family, stopped, error);
}

void stopped_tasks_clear(struct stopped_tasks *stopped)
{
    g_clear_pointer(&stopped->ends, g_ptr_array_unref);
    arena_clear(&stopped->memory);
}

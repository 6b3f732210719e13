/* Most new records are plain actions, which leave the state as it is. After any other, the task is
 * read and folded again, since one record can change how earlier ones are attributed. */
#include "enforce/live_task.h"

#include "base/hash_table.h"
#include "query/history.h"
#include "query/registry.h"

#define WANTED_FIELDS (TASK_STATE_FIELDS | APPROVAL_FIELDS | FIELD_BIT(FIELD_ATTRS))

/* Beside actions, all that the state or the attribution of its records depends on. */
static const enum kind state_kinds[] = {
    KIND_TASK_START, KIND_TASK_END, KIND_RATCHET, KIND_APPROVAL, KIND_CREDENTIAL, KIND_LOG_TEMPLATE,
};

static bool is_state_kind(const struct event *record)
{
    for (size_t i = 0; i < G_N_ELEMENTS(state_kinds); i++)
        if (event_kind(record) == state_kinds[i])
            return true;
    return false;
}

struct change_search {
    const struct live_task *task;
    bool found;
};

static enum visit find_change(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct change_search *search = context;
    const char *id = event_text(record, FIELD_TASK);
    if (id && !g_str_equal(id, search->task->id))
        return VISIT_NEXT;
    search->found = is_state_kind(record) || event_attr(record, WOULD_REMOVE_ATTR) ||
                    approvals_of(&search->task->state.approvals, event_text(record, FIELD_REQUEST));
    return search->found ? VISIT_STOP : VISIT_NEXT;
}

static bool find_changes(const struct live_task *task, struct snapshot *snapshot, bool *found,
                         GError **error)
{
    g_auto(Selection) unread;
    selection_init(&unread);
    unread.first = task->records_read;
    unread.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_REQUEST) |
                    FIELD_BIT(FIELD_ATTRS);
    struct clause *any = selection_add_clause(&unread);
    clause_add_text(any, FIELD_TASK, task->id);
    for (size_t i = 0; i < G_N_ELEMENTS(state_kinds); i++)
        clause_add_choice(any, FIELD_KIND, state_kinds[i]);
    struct change_search search = { .task = task };
    if (!snapshot_scan(snapshot, &unread, find_change, &search, error))
        return false;
    *found = search.found;
    return true;
}

/* The records that matter to the state. A task's other actions may be too many to hold. */
struct kept_records {
    GPtrArray *records;
    GHashTable *answered_requests;
    struct arena *memory;
};

static enum visit keep_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct kept_records *kept = context;
    const char *request = event_text(record, FIELD_REQUEST);
    if (!is_state_kind(record) && !event_attr(record, WOULD_REMOVE_ATTR) &&
        !(request && g_hash_table_contains(kept->answered_requests, request)))
        return VISIT_NEXT;
    struct event *copy = event_copy(record, kept->memory);
    g_ptr_array_add(kept->records, copy);
    if (request && event_kind(copy) == KIND_APPROVAL)
        g_hash_table_add(kept->answered_requests, (void *)event_text(copy, FIELD_REQUEST));
    return VISIT_NEXT;
}

/* A harness that only records turns no ratchet, but marks later calls as if it had. */
static void apply_would_remove(struct ceiling *ceiling, const struct event *action)
{
    const char *list = event_attr(action, WOULD_REMOVE_ATTR);
    g_auto(GStrv) positions = g_strsplit(list ? list : "", " ", -1);
    for (char **text = positions; ceiling->count > 0 && *text; text++) {
        guint64 position = 0;
        if (g_ascii_string_to_unsigned(*text, 10, 0, ceiling->count - 1, &position, NULL))
            grant_status_remove(&ceiling->grants[position], action, MATCH_YES);
    }
}

static bool read_task(struct live_task *task, struct snapshot *snapshot, GPtrArray *records,
                      GError **error)
{
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    source->aliases = task->aliases;
    g_autoptr(History) history = history_new(source);
    g_autoptr(Filter) filter = filter_new();
    filter_add_exact(filter, FIELD_TASK, task->id);
    g_autoptr(GHashTable) answered_requests = string_map_new(NULL, NULL);
    struct kept_records kept = { records, answered_requests, &task->memory };
    task->registry = registry_load(source, error);
    return task->registry &&
           history_scan(history, filter, WANTED_FIELDS, keep_record, &kept, error);
}

static bool fold_again(struct live_task *task, struct snapshot *snapshot, GError **error)
{
    live_task_clear(task);
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    if (!read_task(task, snapshot, records, error))
        return false;
    task_state_fold(&task->state, (const struct event *const *)records->pdata, records->len,
                    task->registry);
    for (guint i = 0; i < records->len; i++)
        if (event_is_reported(records->pdata[i], KIND_ACTION))
            apply_would_remove(&task->state.ceiling, records->pdata[i]);
    return true;
}

bool live_task_refresh(struct live_task *task, struct store *store, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    bool has_changed = task->records_read == 0;
    if (!snapshot || (!has_changed && !find_changes(task, snapshot, &has_changed, error)) ||
        (has_changed && !fold_again(task, snapshot, error))) {
        live_task_clear(task);
        return false;
    }
    task->records_read = snapshot_size(snapshot);
    return true;
}

void live_task_clear(struct live_task *task)
{
    task_state_clear(&task->state);
    registry_free(task->registry);
    arena_clear(&task->memory);
    *task = (struct live_task){ .id = task->id, .aliases = task->aliases };
}

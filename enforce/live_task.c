/* A task's starts, ends, transitions and answers are few, and are all kept. Its actions are many,
 * so each is taken once, and kept only if the state depends on it. */
#include "enforce/live_task_internal.h"

#include "base/text.h"
#include "event/spelling.h"

/* Above any record's, for an event that no log has numbered yet. */
#define FIRST_PENDING_INDEX (INT64_C(1) << 52)

void kept_records_add(struct kept_records *kept, const struct event *record)
{
    g_ptr_array_add(kept->records, event_copy(record, &kept->memory));
}

static void kept_records_clear(struct kept_records *kept)
{
    g_clear_pointer(&kept->records, g_ptr_array_unref);
    arena_clear(&kept->memory);
}

void kept_records_reset(struct kept_records *kept)
{
    kept_records_clear(kept);
    kept->records = g_ptr_array_new();
}

bool record_changes_task(const struct event *record)
{
    switch (event_kind(record)) {
    case KIND_TASK_START:
    case KIND_TASK_END:
    case KIND_RATCHET:
    case KIND_APPROVAL:
    case KIND_CREDENTIAL:
        return true;
    case KIND_EVIDENCE:
        return event_attr(record, PINNED_TOOL_ATTR) != NULL;
    default:
        return event_spends_all(record);
    }
}

/* The agent could have written an imported record, or a claimed approval. */
bool live_task_depends_on(const struct live_task *task, const struct event *record)
{
    return record_changes_task(record) && !event_is_imported(record) &&
           !approval_is_claimed(record) &&
           !known_to_differ(task->tenant, event_text(record, FIELD_TENANT));
}

/* A credential or a trace may tie the first three to a task. The others supply the version that it
 * names, or stand for a record that is gone. */
bool record_changes_any_task(const struct event *record)
{
    const enum kind kind = event_kind(record);
    return kind == KIND_TASK_END || kind == KIND_RATCHET || kind == KIND_APPROVAL ||
           kind == KIND_LOG_TEMPLATE || kind == KIND_LOG_ERASE;
}

static bool used_own_credential(const struct live_task *task, const struct event *action)
{
    for (guint i = 0; i < task->events.records->len; i++) {
        const struct event *issued = task->events.records->pdata[i];
        if (event_kind(issued) == KIND_CREDENTIAL &&
            event_acts_on_task(issued, task->state.starts) &&
            events_agree(issued, action, FIELD_BIT(FIELD_CREDENTIAL)) &&
            event_time(action) >= event_time(issued) - DEFAULT_SKEW &&
            (!event_has(issued, FIELD_EXPIRES) ||
             event_time(action) <= event_number(issued, FIELD_EXPIRES) + DEFAULT_SKEW))
            return true;
    }
    return false;
}

/* Anyone's token can name a task's id, but only with its own tenant and principal. */
static bool is_anothers(const struct live_task *task, const struct event *action)
{
    const struct event *start = task->state.start;
    if (known_to_differ(event_text(action, FIELD_TENANT),
                        task->tenant || !start ? task->tenant : event_text(start, FIELD_TENANT)))
        return true;
    if (!start || !event_has(start, FIELD_PRINCIPAL) || !event_has(action, FIELD_PRINCIPAL))
        return false;
    g_autoptr(GString) folded = g_string_new(NULL);
    return !live_task_has_principal(
        task, spelling_of_principal(event_text(action, FIELD_PRINCIPAL), folded));
}

bool live_task_take_action(struct live_task *task, const struct event *action)
{
    if (is_anothers(task, action))
        return false;
    const bool names_task = event_has(action, FIELD_TASK);
    if (template_has_budgets(task->state.ceiling.template) &&
        (names_task || used_own_credential(task, action)))
        spending_add(task->spending, &task->state.ceiling, action);
    if (!names_task)
        return false;
    if (task->open_calls)
        open_calls_take(task->open_calls, action);
    const bool is_kept = event_attr(action, WOULD_REMOVE_ATTR) ||
                         approvals_depend_on(&task->state.approvals, action);
    if (is_kept)
        kept_records_add(&task->actions, action);
    return is_kept;
}

GPtrArray *live_task_records(const struct live_task *task)
{
    GPtrArray *records = g_ptr_array_new();
    if (!task->events.records)
        return records;
    g_ptr_array_extend(records, task->events.records, NULL, NULL);
    g_ptr_array_extend(records, task->actions.records, NULL, NULL);
    g_ptr_array_sort(records, record_pointers_by_index);
    return records;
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

void live_task_fold(struct live_task *task)
{
    g_autoptr(GPtrArray) records = live_task_records(task);
    task_state_fold(&task->state, (const struct event *const *)records->pdata, records->len,
                    task->registry);
    task->state.spending = task->spending;
    for (guint i = 0; i < records->len; i++)
        if (event_spends_all(records->pdata[i]) &&
            event_acts_on_task(records->pdata[i], task->state.starts))
            spending_exhaust(task->spending);
    for (guint i = 0; i < task->actions.records->len; i++)
        if (event_is_reported(task->actions.records->pdata[i], KIND_ACTION))
            apply_would_remove(&task->state.ceiling, task->actions.records->pdata[i]);
}

void live_task_set_registry(struct live_task *task, struct registry *registry)
{
    struct registry *old = task->registry;
    task->registry = registry_ref(registry);
    if (!task->events.records) {
        kept_records_reset(&task->events);
        kept_records_reset(&task->actions);
        task->spending = spending_new();
    }
    live_task_fold(task);
    registry_free(old);
}

static int64_t index_after(const struct kept_records *kept)
{
    const GPtrArray *records = kept->records;
    return records->len > 0 ? (int64_t)event_index(records->pdata[records->len - 1]) + 1 : 0;
}

void live_task_add(struct live_task *task, const struct event *event)
{
    struct event pending = *event;
    const int64_t next = MAX(index_after(&task->events), index_after(&task->actions));
    event_set_number(&pending, FIELD_INDEX, MAX(next, FIRST_PENDING_INDEX));
    const bool is_kept = live_task_depends_on(task, event);
    if (is_kept)
        kept_records_add(&task->events, &pending);
    if (is_kept || (event_kind(event) == KIND_ACTION && live_task_take_action(task, &pending)))
        live_task_fold(task);
}

const struct event *live_task_pin(const struct live_task *task, const char *tool)
{
    for (guint i = 0; task->events.records && i < task->events.records->len; i++) {
        const struct event *event = task->events.records->pdata[i];
        if (event_kind(event) == KIND_EVIDENCE &&
            g_strcmp0(event_attr(event, PINNED_TOOL_ATTR), tool) == 0 &&
            event_acts_on_task(event, task->state.starts))
            return event;
    }
    return NULL;
}

bool live_task_has_principal(const struct live_task *task, const char *name)
{
    const char *own = task->state.start ? event_text(task->state.start, FIELD_PRINCIPAL) : NULL;
    return own && (g_str_equal(own, aliases_main(task->aliases, name)) || g_str_equal(own, name) ||
                   (task->principal_names &&
                    g_strv_contains((const char *const *)task->principal_names, name)));
}

void live_task_clear(struct live_task *task)
{
    task_state_clear(&task->state);
    registry_free(task->registry);
    spending_free(task->spending);
    kept_records_clear(&task->events);
    kept_records_clear(&task->actions);
    g_strfreev(task->principal_names);
    open_calls_free(task->open_calls);
    *task = (struct live_task){ .id = task->id, .tenant = task->tenant, .aliases = task->aliases };
}

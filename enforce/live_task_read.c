/* Reads a live task from a log. A new start, end, transition or answer can change how the others
 * are attributed, and which budgets there are, so the task is then read again. */
#include "enforce/live_task_internal.h"

#include "query/coverage/erased_restraints.h"
#include "query/history.h"
#include "query/registry.h"

#define KIND_BIT(kind) (UINT64_C(1) << (kind))
#define EVENT_KINDS                                                                  \
    (KIND_BIT(KIND_TASK_START) | KIND_BIT(KIND_TASK_END) | KIND_BIT(KIND_RATCHET) |  \
     KIND_BIT(KIND_APPROVAL) | KIND_BIT(KIND_CREDENTIAL) | KIND_BIT(KIND_EVIDENCE) | \
     KIND_BIT(KIND_GAP))

static enum visit keep_event(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct live_task *task = context;
    if (!live_task_depends_on(task, record))
        return VISIT_NEXT;
    /* Without the aliases, any name could be the task's principal. So stop, but approve nothing. */
    const enum kind kind = event_kind(record);
    if (!task->aliases && (kind == KIND_TASK_END || kind == KIND_RATCHET))
        event_unset(record, FIELD_PRINCIPAL);
    kept_records_add(&task->events, record);
    return VISIT_NEXT;
}

struct credential_search {
    struct live_task *task;
    const struct event *start;
};

static enum visit keep_if_taskless(struct event *record, void *context, GError **error)
{
    const struct credential_search *search = context;
    if (event_has(record, FIELD_TASK) ||
        order_of(record, search->start, DEFAULT_SKEW) == ORDER_BEFORE)
        return VISIT_NEXT;
    event_set_text(record, FIELD_TASK, search->task->id);
    return keep_event(record, search->task, error);
}

/* Only a `credential` event attributes. But an end or a transition that belongs to no task, and
 * names the credential of this one's start, may well be meant for it, and only takes away. */
static bool read_by_credential(struct live_task *task, struct history *history, GError **error)
{
    struct task_starts starts = { 0 };
    for (guint i = 0; i < task->events.records->len; i++)
        if (event_is_reported(task->events.records->pdata[i], KIND_TASK_START))
            task_starts_add(&starts, task->events.records->pdata[i]);
    if (!starts.counted || !event_has(starts.counted, FIELD_CREDENTIAL))
        return true;
    g_autoptr(Filter) filter = filter_new();
    filter_add_exact(filter, FIELD_CREDENTIAL, event_text(starts.counted, FIELD_CREDENTIAL));
    filter_require(filter, FIELD_KIND, KIND_BIT(KIND_TASK_END) | KIND_BIT(KIND_RATCHET));
    struct credential_search search = { task, starts.counted };
    return history_scan(history, filter, LIVE_EVENT_FIELDS, keep_if_taskless, &search, error);
}

static enum visit keep_restraint(struct event *restraint, void *context, GError **error)
{
    struct live_task *task = context;
    if (event_kind(restraint) == KIND_APPROVAL)
        erased_restraint_withdraw(restraint, task->events.records);
    else if (event_kind(restraint) == KIND_ACTION)
        spending_exhaust(task->spending);
    else
        return keep_event(restraint, context, error);
    return VISIT_NEXT;
}

static bool read_events(struct live_task *task, struct record_source *source, GError **error)
{
    g_autoptr(History) history = history_new(source);
    g_autoptr(Filter) filter = filter_new();
    filter_add_exact(filter, FIELD_TASK, task->id);
    filter_require(filter, FIELD_KIND, EVENT_KINDS);
    return history_scan(history, filter, LIVE_EVENT_FIELDS, keep_event, task, error) &&
           read_by_credential(task, history, error) &&
           erased_restraints_visit(source, task->id, keep_restraint, task, error);
}

struct action_search {
    struct live_task *task;
    bool has_changed;
};

static enum visit take_action(struct event *action, void *context, GError **error G_GNUC_UNUSED)
{
    struct action_search *search = context;
    const char *id = event_text(action, FIELD_TASK);
    if (!id || g_str_equal(id, search->task->id))
        search->has_changed |= live_task_take_action(search->task, action);
    return VISIT_NEXT;
}

/* A proxy's log names only a credential, and has the volumes that budgets count. */
static void select_spending(struct selection *selection, struct clause *own,
                            const struct live_task *task)
{
    selection->fields |= SPENDING_FIELDS;
    for (guint i = 0; i < task->events.records->len; i++) {
        const struct event *event = task->events.records->pdata[i];
        if (event_kind(event) == KIND_CREDENTIAL && event_has(event, FIELD_CREDENTIAL))
            clause_add_text(own, FIELD_CREDENTIAL, event_text(event, FIELD_CREDENTIAL));
    }
}

static bool read_new_actions(struct live_task *task, struct snapshot *snapshot, GError **error)
{
    g_auto(Selection) unread;
    selection_init(&unread);
    unread.first = task->records_read;
    unread.fields = LIVE_ACTION_FIELDS;
    if (task->open_calls)
        unread.fields |= OPEN_CALL_FIELDS;
    struct clause *own = selection_add_clause(&unread);
    clause_add_text(own, FIELD_TASK, task->id);
    if (template_has_budgets(task->state.ceiling.template))
        select_spending(&unread, own, task);
    clause_add_choice(selection_add_clause(&unread), FIELD_KIND, KIND_ACTION);
    struct action_search search = { .task = task };
    if (!snapshot_scan(snapshot, &unread, take_action, &search, error))
        return false;
    if (search.has_changed)
        live_task_fold(task);
    task->records_read = snapshot_size(snapshot);
    return true;
}

bool live_task_read(struct live_task *task, struct snapshot *snapshot, struct record_source *source,
                    GError **error)
{
    if (!read_events(task, source, error))
        return false;
    live_task_fold(task);
    return read_new_actions(task, snapshot, error);
}

struct change_search {
    const char *task;
    bool found;
};

static enum visit find_change(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct change_search *search = context;
    const char *id = event_text(record, FIELD_TASK);
    search->found = id ? g_str_equal(id, search->task) && record_changes_task(record)
                       : record_changes_any_task(record);
    return search->found ? VISIT_STOP : VISIT_NEXT;
}

static bool find_changes(const struct live_task *task, struct snapshot *snapshot, bool *found,
                         GError **error)
{
    g_auto(Selection) unread;
    selection_init(&unread);
    unread.first = task->records_read;
    unread.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_ATTRS);
    struct clause *kinds = selection_add_clause(&unread);
    const uint64_t wanted = EVENT_KINDS | KIND_BIT(KIND_LOG_TEMPLATE) | KIND_BIT(KIND_LOG_ERASE);
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        if (wanted & KIND_BIT(kind))
            clause_add_choice(kinds, FIELD_KIND, kind);
    struct change_search search = { .task = task->id };
    if (!snapshot_scan(snapshot, &unread, find_change, &search, error))
        return false;
    *found = search.found;
    return true;
}

static bool catch_up(struct live_task *task, struct snapshot *snapshot, GError **error)
{
    bool has_changed = !task->events.records;
    if (!has_changed && !find_changes(task, snapshot, &has_changed, error))
        return false;
    if (!has_changed)
        return read_new_actions(task, snapshot, error);
    live_task_clear(task);
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    source->aliases = task->aliases;
    g_autoptr(Registry) registry = registry_load(source, error);
    if (!registry)
        return false;
    live_task_set_registry(task, registry);
    return live_task_read(task, snapshot, source, error);
}

bool live_task_refresh(struct live_task *task, struct store *store, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    if (snapshot && catch_up(task, snapshot, error))
        return true;
    live_task_clear(task);
    return false;
}

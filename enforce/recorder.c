/* Records in the log on this machine. One lock makes reading a state and committing the decision on
 * it one step for all processes, so a commit is never stale. */
#include "enforce/recorder.h"

#include "enforce/event_numbers.h"
#include "enforce/gate.h"
#include "store/db/folder.h"

enum {
    SEARCHED_RECORDS = 8192
};

/* The first leaves time to record a denial. The second applies after a wait in vain. */
static const GTimeSpan lock_wait = GATE_DEADLINE - 2 * G_TIME_SPAN_SECOND;
static const GTimeSpan short_lock_wait = 100 * G_TIME_SPAN_MILLISECOND;

struct log_recorder {
    struct recorder base;
    struct store *store;
    struct file_lock *lock; /* during a decision */
    bool is_locked_out;     /* the last wait for the lock was in vain */
};

static struct log_recorder *log_of(struct recorder *recorder)
{
    return (struct log_recorder *)recorder;
}

static bool read_task(struct recorder *recorder, struct live_task *task, GError **error)
{
    return live_task_refresh(task, log_of(recorder)->store, error);
}

static void abandon(struct recorder *recorder)
{
    g_clear_pointer(&log_of(recorder)->lock, file_lock_release);
}

/* Without the lock, what happened can still be recorded. */
static bool catch_up(struct recorder *recorder, struct live_task *task, bool needs_authority,
                     struct task_view *view, GError **error)
{
    struct log_recorder *log = log_of(recorder);
    g_autofree char *path = g_build_filename(recorder->folder, HARNESS_LOCK_FILE, NULL);
    log->lock = file_lock_take_within(path, log->is_locked_out ? short_lock_wait : lock_wait, NULL);
    log->is_locked_out = !log->lock;
    *view = (struct task_view){
        .obstacle = log->lock ? NULL : "the log's " HARNESS_LOCK_FILE " could not be taken in time",
    };
    const bool is_read = read_task(recorder, task, error);
    if (!is_read && !needs_authority) /* what happened goes unrecorded */
        event_numbers_skip((struct event_numbers){ .folder = recorder->folder }, COMPONENT_HARNESS);
    return is_read;
}

static bool append(struct recorder *recorder, struct live_task *task G_GNUC_UNUSED,
                   struct batch **batch, bool spends G_GNUC_UNUSED, GError **error)
{
    event_numbers_assign((struct event_numbers){ .folder = recorder->folder }, batch);
    return store_append(log_of(recorder)->store, batch, 1, error);
}

static bool changes_task(const struct batch *batch)
{
    struct event last;
    batch_get(batch, batch_count(batch) - 1, &last);
    return event_kind(&last) != KIND_ACTION && event_kind(&last) != KIND_TASK_END;
}

static enum commit commit(struct recorder *recorder, struct live_task *task, struct batch **batch,
                          GError **error)
{
    const bool is_stored = append(recorder, task, batch, false, error);
    abandon(recorder);
    return is_stored && (!changes_task(*batch) || read_task(recorder, task, error)) ? COMMIT_DONE
                                                                                    : COMMIT_FAILED;
}

static bool deliver(struct recorder *recorder G_GNUC_UNUSED, bool is_urgent G_GNUC_UNUSED,
                    GError **error G_GNUC_UNUSED)
{
    return true;
}

struct search {
    GPtrArray *events;
    struct arena *arena;
    uint64_t next; /* the index at which that decision would go on */
};

/* A decision's events are consecutive, and its first has the size of the arguments. */
static enum visit keep_if_decided(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    if (event_has(record, FIELD_BYTES_OUT))
        g_ptr_array_set_size(search->events, 0);
    else if (event_index(record) != search->next || event_has(record, FIELD_BYTES_IN))
        return VISIT_NEXT;
    g_ptr_array_add(search->events, event_copy(record, search->arena));
    search->next = event_index(record) + 1;
    return VISIT_NEXT;
}

static void recall(struct recorder *recorder, struct live_task *task, const char *request,
                   const char *params, GPtrArray *events, struct arena *arena)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(log_of(recorder)->store, NULL);
    if (!snapshot)
        return;
    g_auto(Selection) recent;
    selection_init(&recent);
    recent.first = snapshot_size(snapshot) - MIN(snapshot_size(snapshot), SEARCHED_RECORDS);
    recent.fields = RECALLED_FIELDS | FIELD_BIT(FIELD_BYTES_OUT) | FIELD_BIT(FIELD_BYTES_IN);
    clause_add_text(selection_add_clause(&recent), FIELD_TASK, task->id);
    clause_add_text(selection_add_clause(&recent), FIELD_REQUEST, request);
    clause_add_text(selection_add_clause(&recent), FIELD_PARAMS, params);
    clause_add_choice(selection_add_clause(&recent), FIELD_KIND, KIND_ACTION);
    clause_add_choice(selection_add_clause(&recent), FIELD_COMPONENT, COMPONENT_HARNESS);
    struct search search = { events, arena, UINT64_MAX };
    if (!snapshot_scan(snapshot, &recent, keep_if_decided, &search, NULL))
        g_ptr_array_set_size(events, 0);
}

static void close_log(struct recorder *recorder)
{
    store_close(log_of(recorder)->store);
    g_free(recorder);
}

struct recorder *log_recorder_open(const char *folder, GError **error)
{
    static const struct recorder_type type = {
        read_task, catch_up, commit, abandon, append, deliver, recall, close_log,
    };
    g_autoptr(Store) store = store_open(folder, STORE_WRITE, error);
    struct digest_key key;
    if (!store || !store_digest_key(store, &key, error))
        return NULL;
    struct log_recorder *log = g_new0(struct log_recorder, 1);
    log->base = (struct recorder){ &type, store_folder(store), .key = key, .params_key = key };
    log->store = g_steal_pointer(&store);
    return &log->base;
}

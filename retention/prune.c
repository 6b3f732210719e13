#include "retention/prune.h"

#include "event/timestamp.h"
#include "net/client/destination.h"
#include "query/coverage/pruned.h"
#include "query/coverage/removed.h"
#include "store/secret_patterns.h"
#include "store/sink_cursor.h"

bool locked_log_open(struct locked_log *log, struct store *store, GError **error)
{
    const char *folder = store_folder(store);
    struct digest_key key;
    g_auto(GStrv) patterns = secret_patterns_load(folder, (const char *const[]){ NULL }, error);
    if (!patterns || !store_digest_key(store, &key, error))
        return false;
    log->store = store;
    log->redactor = redactor_new(&key, (const char *const *)patterns, error);
    log->aliases = log->redactor ? aliases_load(folder, NULL, log->redactor, error) : NULL;
    log->lock = log->aliases ? store_lock_admin_records(store, error) : NULL;
    log->snapshot = log->lock ? snapshot_new(store, error) : NULL;
    if (!log->snapshot)
        return false;
    log->source = record_source_from_snapshot(log->snapshot);
    log->source->aliases = log->aliases;
    log->history = history_new(log->source);
    return true;
}

static void drop_history(struct locked_log *log)
{
    g_clear_pointer(&log->history, history_free);
    g_clear_pointer(&log->source, record_source_free);
}

void locked_log_clear(struct locked_log *log)
{
    drop_history(log);
    g_clear_pointer(&log->snapshot, snapshot_free);
    g_clear_pointer(&log->lock, admin_unlock);
    g_clear_pointer(&log->aliases, aliases_free);
    g_clear_pointer(&log->redactor, redactor_free);
}

static void note_sink(json_t *behind, const char *name, uint64_t next, const struct pruning *plan)
{
    if (next < pruning_end(plan))
        json_object_set_new(behind, name, json_integer((json_int_t)next));
}

json_t *retention_sinks_behind(struct store *store, const struct config *config,
                               const struct pruning *plan, GError **error)
{
    g_autoptr(GArray) statuses = forward_statuses(store, error);
    if (!statuses)
        return NULL;
    json_t *behind = json_object();
    for (guint i = 0; i < config->sinks->len; i++)
        note_sink(behind, ((const struct destination *)config->sinks->pdata[i])->name, 0, plan);
    /* Two cursors may share a label, and then the slower one counts. */
    for (guint i = 0; i < statuses->len; i++)
        json_object_del(behind, g_array_index(statuses, struct forward_status, i).state.label);
    for (guint i = 0; i < statuses->len; i++) {
        const struct cursor_state *state = &g_array_index(statuses, struct forward_status, i).state;
        const json_t *known = json_object_get(behind, state->label);
        if (!known || state->next < (uint64_t)json_integer_value(known))
            note_sink(behind, state->label, state->next, plan);
    }
    return behind;
}

bool retention_prune(struct locked_log *log, const struct pruning *plan, json_t *facts,
                     bool compact, GError **error)
{
    if (plan->spans->len == 0)
        return true;
    char before[TIMESTAMP_SIZE];
    json_object_set_new(facts, "before", json_string(timestamp_format(plan->before, before)));
    if (!pruned_note_times(log->source, plan->spans, facts, error) ||
        !removed_note_tasks(log->history, plan->spans, facts, error))
        return false;
    drop_history(log); /* its caches make room for the list of what goes */
    struct event record;
    event_init_log(&record, KIND_LOG_PRUNE);
    g_autoptr(Batch) records = batch_new();
    spans_record(plan->spans, &record, facts, records);
    const struct removal removal = { TOMBSTONE_PRUNED, plan->spans, records, compact };
    return store_remove(log->store, &removal, error);
}

bool retention_apply(struct store *store, const struct config *config, GError **error)
{
    g_auto(LockedLog) log = { 0 };
    g_auto(Pruning) plan = { 0 };
    if (!locked_log_open(&log, store, error) ||
        !pruning_plan(&plan, log.history, redactor_digester(log.redactor),
                      g_get_real_time() - config->retention.keep, error))
        return false;
    g_autoptr(json_t) behind = retention_sinks_behind(store, config, &plan, error);
    if (!behind)
        return false;
    const char *sink = NULL;
    const json_t *next = NULL;
    json_object_foreach(behind, sink, next)
        pruning_stop_at(&plan, (uint64_t)json_integer_value(next));
    g_autoptr(json_t) facts =
        json_pack("{sI}", "keep_seconds", (json_int_t)(config->retention.keep / G_USEC_PER_SEC));
    if (!retention_prune(&log, &plan, facts, false, error))
        return false;
    return json_object_size(behind) == 0 ||
           fail(error, ERROR_FAILED, "the sink %s has yet to take some of the old records",
                json_object_iter_key(json_object_iter(behind)));
}

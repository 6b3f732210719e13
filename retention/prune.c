#include "retention/prune.h"

#include "event/timestamp.h"
#include "net/client/destination.h"
#include "query/coverage/pruned.h"
#include "query/coverage/removed.h"
#include "query/log_reader.h"
#include "store/sink_cursor.h"

static void note_sink(json_t *behind, const char *name, uint64_t next, const struct pruning *plan)
{
    if (next < pruning_end(plan))
        json_object_set_new(behind, name, json_integer((json_int_t)next));
}

/* A configured sink without a cursor has reached index 0. */
static json_t *find_sinks_behind(struct store *store, const GPtrArray *sinks,
                                 const struct pruning *plan, GError **error)
{
    g_autoptr(GArray) statuses = forward_statuses(store, error);
    if (!statuses)
        return NULL;
    json_t *behind = json_object();
    for (guint i = 0; i < sinks->len; i++)
        note_sink(behind, ((const struct destination *)sinks->pdata[i])->name, 0, plan);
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

/* `facts` becomes the document of the log.prune record. An empty plan writes nothing. */
static bool remove_records(struct log_reader *log, const struct pruning *plan, json_t *facts,
                           bool compact, GError **error)
{
    if (plan->ranges->len == 0)
        return true;
    char before[TIMESTAMP_SIZE];
    json_object_set_new(facts, "before", json_string(timestamp_format(plan->before, before)));
    if (!pruned_note_times(log->source, plan->ranges, facts, error) ||
        !removed_note_tasks(log->history, plan->ranges, facts, error))
        return false;
    log_reader_drop_history(log);
    struct event record;
    event_init_log(&record, KIND_LOG_PRUNE);
    g_autoptr(Batch) records = batch_new();
    record_ranges_write(plan->ranges, &record, facts, records);
    const struct removal removal = { TOMBSTONE_PRUNED, plan->ranges, records, compact };
    return store_remove(log->store, &removal, error);
}

static bool make_plan(struct prune_result *result, const struct log_reader *log, int64_t before,
                      const GPtrArray *sinks, GError **error)
{
    if (!pruning_plan(&result->plan, log->history, redactor_digester(log->redactor), before, error))
        return false;
    result->sinks_behind = find_sinks_behind(log->store, sinks, &result->plan, error);
    return result->sinks_behind != NULL;
}

bool prune_on_request(struct prune_result *result, const char *folder,
                      const struct prune_request *request, GError **error)
{
    const struct log_options options = {
        .folder = folder, .mode = request->dry_run ? STORE_READ : STORE_WRITE_EXISTING, .lock = true
    };
    g_auto(LogReader) log = { 0 };
    if (!log_reader_open(&log, &options, error) ||
        !make_plan(result, &log, request->before, request->sinks, error))
        return false;
    const bool any_behind = json_object_size(result->sinks_behind) > 0;
    result->refused = any_behind && !request->force;
    if (result->refused || request->dry_run)
        return true;
    g_autoptr(json_t) facts = author_to_json(&request->author, log.redactor);
    if (any_behind)
        json_object_set(facts, "forced_past", result->sinks_behind);
    return remove_records(&log, &result->plan, facts, true, error);
}

void prune_result_clear(struct prune_result *result)
{
    pruning_clear(&result->plan);
    g_clear_pointer(&result->sinks_behind, json_decref);
}

bool prune_by_policy(struct store *store, GTimeSpan keep, const GPtrArray *sinks, GError **error)
{
    g_auto(LogReader) log = { 0 };
    g_auto(PruneResult) result = { 0 };
    if (!log_reader_open(&log, &(struct log_options){ .store = store, .lock = true }, error) ||
        !make_plan(&result, &log, g_get_real_time() - keep, sinks, error))
        return false;
    const char *sink = NULL;
    const json_t *next = NULL;
    json_object_foreach(result.sinks_behind, sink, next)
        pruning_stop_at(&result.plan, (uint64_t)json_integer_value(next));
    g_autoptr(json_t) facts =
        json_pack("{sI}", "keep_seconds", (json_int_t)(keep / G_USEC_PER_SEC));
    if (!remove_records(&log, &result.plan, facts, false, error))
        return false;
    return json_object_size(result.sinks_behind) == 0 ||
           fail(error, ERROR_FAILED, "the sink %s has yet to take some of the old records",
                json_object_iter_key(json_object_iter(result.sinks_behind)));
}

#include "retention/prune.h"

#include "event/timestamp.h"
#include "net/client/destination.h"
#include "query/coverage/pruned.h"
#include "query/coverage/removed.h"
#include "store/sink_cursor.h"

/* A date that is today in some time zone is no slip. */
static const GTimeSpan furthest_ahead = G_TIME_SPAN_DAY;

/* Puts every sink in `sinks_behind`. A configured one without a cursor has reached index 0. */
static bool list_sinks(struct prune_result *result, struct store *store, const GPtrArray *sinks,
                       GError **error)
{
    g_autoptr(GArray) statuses = forward_statuses(store, error);
    if (!statuses)
        return false;
    json_t *reached = result->sinks_behind = json_object();
    result->unreadable = json_object();
    /* Two cursors may share a label, and then the slower one counts. */
    for (guint i = 0; i < statuses->len; i++) {
        const struct forward_status *status = &g_array_index(statuses, struct forward_status, i);
        const struct cursor_state *state = &status->state;
        const json_t *known = json_object_get(reached, state->label);
        if (!known || state->next < (uint64_t)json_integer_value(known))
            json_object_set_new(reached, state->label, json_integer((json_int_t)state->next));
        if (status->unreadable)
            json_object_set_new(result->unreadable, state->label, json_string(state->last_error));
    }
    for (guint i = 0; sinks && i < sinks->len; i++) {
        const char *name = ((const struct destination *)sinks->pdata[i])->name;
        if (!json_object_get(reached, name))
            json_object_set_new(reached, name, json_integer(0));
    }
    return true;
}

static void keep_sinks_below(struct prune_result *result, uint64_t end)
{
    const char *sink = NULL;
    const json_t *next = NULL;
    void *rest = NULL;
    json_object_foreach_safe(result->sinks_behind, rest, sink,
                             next) if ((uint64_t)json_integer_value(next) >= end)
        json_object_del(result->sinks_behind, sink);
}

static uint64_t slowest_sink(const struct prune_result *result)
{
    uint64_t slowest = UINT64_MAX;
    const char *sink = NULL;
    const json_t *next = NULL;
    json_object_foreach(result->sinks_behind, sink, next)
        slowest = MIN(slowest, (uint64_t)json_integer_value(next));
    return slowest;
}

/* `facts` becomes the document of the log.prune record. An empty plan writes nothing. */
static bool remove_records(struct log_reader *log, struct prune_result *result, json_t *facts,
                           bool compact, GError **error)
{
    const struct pruning *plan = &result->plan;
    if (plan->ranges->len == 0)
        return true;
    char before[TIMESTAMP_SIZE];
    json_object_set_new(facts, "before", json_string(timestamp_format(plan->before, before)));
    if (!pruned_note_times(log->source, plan->ranges, facts, error))
        return false;
    g_autoptr(IncompleteTasks) tasks = incomplete_tasks_find(log->history, plan->ranges, error);
    if (!tasks)
        return false;
    log_reader_drop_history(log);
    g_autoptr(Batch) records = removed_describe(KIND_LOG_PRUNE, plan->ranges, tasks, facts);
    const struct removal removal = { TOMBSTONE_PRUNED, plan->ranges, records, compact,
                                     &result->not_shrunk };
    return store_remove(log->store, &removal, error);
}

bool prune_check_request(const struct prune_request *request, GError **error)
{
    char before[TIMESTAMP_SIZE];
    return request->force || request->cutoff.before - request->cutoff.clock.now <= furthest_ahead ||
           fail(error, ERROR_INPUT,
                "nothing was pruned: %.19sZ is in the future, so even the newest records would go; "
                "if that is meant, write --before now, or add --force",
                timestamp_format(request->cutoff.before, before));
}

static struct pruning_rules rules_up_to(const struct cutoff *cutoff, uint64_t unsent)
{
    struct pruning_rules rules = { .cutoff = *cutoff };
    for (size_t i = 0; i < COMPONENT_COUNT; i++)
        rules.unsent[i] = unsent;
    return rules;
}

struct pruning_rules prune_rules_for(const struct cutoff *cutoff)
{
    return rules_up_to(cutoff, UINT64_MAX);
}

bool prune_on_request(struct prune_result *result, struct log_reader *log,
                      const struct prune_request *request, const struct pruning_rules *rules,
                      GError **error)
{
    g_assert(log->lock || request->dry_run);
    if (!pruning_plan(&result->plan, log->history, rules, error) ||
        !list_sinks(result, log->store, request->sinks, error))
        return false;
    keep_sinks_below(result, pruning_end(&result->plan));
    const bool any_behind = json_object_size(result->sinks_behind) > 0;
    result->refused = result->plan.kept[KEPT_DOUBTED] > 0 || result->plan.kept[KEPT_MINIMUM] > 0 ||
                      (any_behind && !request->force);
    result->done = request->dry_run && !result->refused;
    if (result->refused || request->dry_run)
        return true;
    g_autoptr(json_t) facts = author_to_json(&request->author, log->redactor);
    if (rules->minimum > 0)
        json_object_set_new(facts, "minimum_seconds",
                            json_integer(rules->minimum / G_USEC_PER_SEC));
    if (any_behind)
        json_object_set(facts, "forced_past", result->sinks_behind);
    result->done = remove_records(log, result, facts, true, error);
    return result->done &&
           store_erasure_is_unfinished(log->store, &result->erasure_unfinished, error);
}

void prune_result_clear(struct prune_result *result)
{
    pruning_clear(&result->plan);
    g_clear_pointer(&result->sinks_behind, json_decref);
    g_clear_pointer(&result->unreadable, json_decref);
}

bool prune_by_policy(struct prune_result *result, struct store *store, GTimeSpan keep,
                     const struct clock_reading *clock, const GPtrArray *sinks, GError **error)
{
    g_auto(LogReader) log = { 0 };
    if (!log_reader_open(&log, &(struct log_options){ .store = store, .lock = true }, error) ||
        !list_sinks(result, store, sinks, error))
        return false;
    const uint64_t slowest = slowest_sink(result);
    const struct pruning_rules rules =
        rules_up_to(&(struct cutoff){ clock->now - keep, true, *clock }, slowest);
    if (!pruning_plan(&result->plan, log.history, &rules, error))
        return false;
    keep_sinks_below(result, result->plan.kept[KEPT_UNSENT] > 0 ? slowest + 1 : 0);
    g_autoptr(json_t) facts =
        json_pack("{sI}", "keep_seconds", (json_int_t)(keep / G_USEC_PER_SEC));
    result->done = remove_records(&log, result, facts, false, error);
    return result->done;
}

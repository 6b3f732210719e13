#include "review/usage/usage.h"

#include "base/hash_table.h"
#include "query/coverage/gaps.h"
#include "review/usage/held_grants.h"
#include "review/usage/profile.h"
#include "review/usage/usage_action.h"

#define WANTED_FIELDS \
    (TASK_STATE_FIELDS | REQUEST_FIELDS | FIELD_BIT(FIELD_RULE) | GAP_RUN_FIELDS | DENIAL_FIELDS)

struct gathering {
    struct usages *usages;
    const struct registry *registry;
    const struct gaps *gaps;
    uint64_t serial;
    size_t denial_budget;
    struct task_state task; /* of the current run */
};

static struct usage *usage_named_by(const struct gathering *gathering, const struct event *record)
{
    const char *name = event_text(record, FIELD_TEMPLATE);
    return name ? g_hash_table_lookup(gathering->usages->by_name, name) : NULL;
}

/* A run without a single action does not show which sources would have reported one. */
static GPtrArray *gaps_of(const struct gaps *gaps, const struct run *run,
                          const struct event *dispatch)
{
    if (run->action_count > 0)
        return gaps_touching_run(gaps, run);
    GPtrArray *found = gaps_during(gaps, run, event_text(dispatch, FIELD_TENANT));
    gaps_add_removals(gaps, run->id, run_period(run), found);
    return found;
}

/* INT64_MAX if the run had no transition. */
static int64_t first_ratchet_time(const struct task_state *task)
{
    int64_t time = INT64_MAX;
    for (guint i = 0; i < task->transitions->len; i++)
        time = MIN(time, event_time(task->transitions->pdata[i]));
    return time;
}

static struct run_facts facts_of(struct gathering *gathering, const struct run *run)
{
    const struct event *dispatch = gathering->task.dispatch;
    g_autoptr(GPtrArray) gaps =
        dispatch && run->end ? gaps_of(gathering->gaps, run, dispatch) : NULL;
    const bool has_gap = (gaps && gaps->len > 0) || run->left_out > 0 || run->has_cycle;
    return (struct run_facts){
        .mark = { .serial = ++gathering->serial,
                  .ending = has_gap ? ENDING_EXCLUDED : run_ending(run),
                  .time = dispatch ? event_time(dispatch) : 0,
                  .is_task = true },
        .position = NO_RUN,
        .is_success = run_is_success(run, gathering->usages->options.count_unknown),
        .is_suspect = suspects_has(gathering->usages->suspects, run),
        .has_gap = has_gap,
        .approvals = &gathering->task.approvals,
        .ceiling = &gathering->task.ceiling,
        .ratchet_time = run->id ? first_ratchet_time(&gathering->task) : INT64_MAX,
    };
}

static void begin_run(struct gathering *gathering, struct usage *usage, const struct run *run,
                      struct run_facts *facts)
{
    run_count_add(&usage->runs, &facts->mark, event_index(gathering->task.dispatch));
    /* An agent can edit its saved conversation, so how that ended supports no widening. */
    const bool is_imported =
        event_is_imported(gathering->task.dispatch) || (run->end && event_is_imported(run->end));
    if (!is_imported &&
        (facts->mark.ending == ENDING_FAILURE || (facts->is_success && !facts->has_gap)))
        denials_begin_run(&usage->denials, &facts->mark, run, gathering->usages->exposure);
    if (gathering->task.ceiling.template != usage->newest &&
        task_superseding_template(&gathering->task, gathering->registry) == usage->newest)
        run_count_add(&usage->superseded, &facts->mark, event_index(gathering->task.dispatch));
    usage->without_outcome += !facts->is_success && run_is_success(run, true);
    if (facts->is_suspect) {
        json_array_append_new(usage->suspect_runs,
                              suspects_describe(gathering->usages->suspects, run));
        usage->suspect_successes += facts->is_success;
        return;
    }
    const struct run_row row = { .time = facts->mark.time,
                                 .record = run->end ? event_index(run->end) : 0,
                                 .ceiling = held_grants_note(usage->held, &gathering->task),
                                 .ending = run_ending(run),
                                 .is_success = facts->is_success,
                                 .has_gap = facts->has_gap };
    facts->position = run_table_add(&usage->table, row);
}

/* Nothing runs long after it was logged, whatever its clock says. */
static int64_t time_of_run(const struct event *dispatch)
{
    const int64_t received = event_number(dispatch, FIELD_RECEIVED);
    const bool is_ahead =
        event_has(dispatch, FIELD_RECEIVED) && event_time(dispatch) - G_TIME_SPAN_DAY > received;
    return is_ahead ? received : event_time(dispatch);
}

static void note_unregistered(GHashTable *unregistered, const struct event *dispatch,
                              bool is_reviewed)
{
    const char *name = event_text(dispatch, FIELD_TEMPLATE);
    struct unregistered *entry = g_hash_table_lookup(unregistered, name);
    if (!entry) {
        entry = g_memdup2(&(struct unregistered){ .last_run = INT64_MIN }, sizeof *entry);
        g_hash_table_insert(unregistered, g_strdup(name), entry);
    }
    entry->runs += is_reviewed;
    entry->last_run = MAX(entry->last_run, time_of_run(dispatch));
}

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct gathering *gathering = context;
    task_state_fold(&gathering->task, run->records, run->record_count, gathering->registry);
    const struct event *dispatch = gathering->task.dispatch;
    struct usage *usage = dispatch ? usage_named_by(gathering, dispatch) : NULL;
    const bool is_reviewed = run_is_since(run, gathering->usages->options.since);
    if (usage && time_of_run(dispatch) >= usage->last_run) {
        usage->last_run = time_of_run(dispatch);
        usage->last_run_record = event_index(dispatch);
    }
    if (!usage && dispatch)
        note_unregistered(gathering->usages->unregistered, dispatch, is_reviewed);
    struct run_facts facts = facts_of(gathering, run);
    facts.is_earlier = !is_reviewed;
    if (usage)
        usage->runs_ever++;
    if (usage && is_reviewed)
        begin_run(gathering, usage, run, &facts);
    /* An action may name a template that its task, if it has one, is no run of. */
    const struct run_facts stray = { .mark.serial = facts.mark.serial,
                                     .position = NO_RUN,
                                     .is_earlier = !is_reviewed,
                                     .approvals = facts.approvals,
                                     .ceiling = facts.ceiling,
                                     .ratchet_time = facts.ratchet_time };
    for (size_t i = 0; i < run->action_count; i++) {
        struct usage *named = usage_named_by(gathering, &run->actions[i].joined);
        if (usage)
            usage_add_action(usage, &facts, &run->actions[i]);
        if (named && named != usage)
            usage_add_action(named, &stray, &run->actions[i]);
    }
    return VISIT_NEXT;
}

static struct usage *usage_new(const GPtrArray *versions, size_t *denial_budget)
{
    const struct template *newest = versions->pdata[versions->len - 1];
    struct usage *usage = g_new(struct usage, 1);
    *usage = (struct usage){
        .newest = newest,
        .versions = versions,
        .last_run = INT64_MIN,
        .suspect_runs = json_array(),
        .grants = g_new(struct grant_usage, newest->grant_count),
        .index = grant_index_new(newest),
        .held = held_grants_new(newest),
    };
    for (size_t i = 0; i < newest->grant_count; i++)
        usage->grants[i] =
            (struct grant_usage){ .last_use = INT64_MIN, .scope.grant = &newest->grants[i] };
    run_table_init(&usage->table);
    denials_init(&usage->denials, newest, usage->index, denial_budget);
    return usage;
}

static void usage_finish(gpointer data, gpointer context G_GNUC_UNUSED)
{
    struct usage *usage = data;
    run_table_finish(&usage->table);
    for (size_t i = 0; i < usage->newest->grant_count; i++)
        usage->grants[i].held = held_grants_evidence(usage->held, &usage->table, i);
}

static void usage_free(gpointer data)
{
    struct usage *usage = data;
    denials_clear(&usage->denials);
    profile_free(usage->profile);
    for (size_t i = 0; i < usage->newest->grant_count; i++)
        used_scope_clear(&usage->grants[i].scope);
    g_free(usage->grants);
    held_grants_free(usage->held);
    grant_index_free(usage->index);
    run_table_clear(&usage->table);
    json_decref(usage->suspect_runs);
    g_free(usage);
}

void usages_free(struct usages *usages)
{
    if (!usages)
        return;
    g_hash_table_unref(usages->by_name);
    g_hash_table_unref(usages->unregistered);
    g_ptr_array_unref(usages->all);
    suspects_free(usages->suspects);
    family_exposure_free(usages->exposure);
    g_free(usages);
}

static bool read_runs(struct gathering *gathering, struct history *history, GError **error)
{
    g_autoptr(Filter) filter = filter_new();
    filter_require_present(filter, FIELD_TEMPLATE);
    field_set wanted = WANTED_FIELDS;
    if (registry_has_approvals(gathering->registry))
        wanted |= APPROVAL_FIELDS;
    const bool is_read = history_runs_threaded(history, filter, wanted, note_run, gathering, error);
    task_state_clear(&gathering->task);
    return is_read;
}

struct usages *usages_gather(struct history *history, const struct registry *registry,
                             struct review_options options, GError **error)
{
    g_autoptr(Usages) usages = g_new(struct usages, 1);
    *usages = (struct usages){ .options = options,
                               .all = g_ptr_array_new_with_free_func(usage_free),
                               .by_name = string_map_new(NULL, NULL),
                               .unregistered = string_map_new(g_free, g_free) };
    g_autoptr(Gaps) gaps = gaps_load(history_source(history), error);
    usages->exposure = gaps ? family_exposure_load(history, error) : NULL;
    if (usages->exposure)
        usages->suspects = suspects_find(
            history, (struct change_query){ registry, usages->exposure, .since = options.since },
            error);
    if (!usages->suspects)
        return NULL;
    struct gathering gathering = { usages, registry, gaps, .denial_budget = DENIAL_BUDGET_BYTES };
    g_autoptr(GPtrArray) names = registry_names(registry);
    for (guint i = 0; i < names->len; i++) {
        struct usage *usage =
            usage_new(registry_versions(registry, names->pdata[i], NULL), &gathering.denial_budget);
        g_ptr_array_add(usages->all, usage);
        g_hash_table_insert(usages->by_name, names->pdata[i], usage);
    }
    if (!read_runs(&gathering, history, error))
        return NULL;
    g_ptr_array_foreach(usages->all, usage_finish, NULL);
    profiles_build(usages->all);
    return g_steal_pointer(&usages);
}

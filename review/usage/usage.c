#include "review/usage/usage.h"

#include "base/hash_table.h"
#include "policy/task_state.h"
#include "query/coverage/gaps.h"
#include "review/usage/profile.h"

#define WANTED_FIELDS                                                                          \
    (TASK_STATE_FIELDS | FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_RULE) | GAP_RUN_FIELDS | \
     DENIAL_FIELDS)

struct gathering {
    const struct registry *registry;
    GHashTable *usage_by_name;
    const struct gaps *gaps;
    const struct family_exposure *exposure;
    uint64_t serial;
    size_t denial_budget;
    struct task_state task; /* of the current run */
};

/* The run being processed. */
struct run_facts {
    struct run_mark mark;
    enum ending reported; /* what mark.ending would be without a gap */
    bool has_ended, has_gap;
};

static struct usage *usage_named_by(const struct gathering *gathering, const struct event *record)
{
    const char *name = event_text(record, FIELD_TEMPLATE);
    return name ? g_hash_table_lookup(gathering->usage_by_name, name) : NULL;
}

static enum ending ending_of(const struct run *run)
{
    if (!run->end || !event_has(run->end, FIELD_OUTCOME))
        return ENDING_EXCLUDED;
    return event_number(run->end, FIELD_OUTCOME) == OUTCOME_SUCCESS ? ENDING_SUCCESS
                                                                    : ENDING_FAILURE;
}

/* `request` is NULL when nothing says what the grant was used for. */
static void note_used_scope(struct used_scope *used_scope, const struct run_mark *mark,
                            const struct request *request)
{
    if (request)
        used_scope_add(used_scope, mark, request);
    else
        used_scope_add_all(used_scope);
}

static void note_use(struct grant_usage *usage, const struct run_facts *run,
                     const struct event *record, const struct request *request)
{
    run_count_add(&usage->used, &run->mark, event_index(record));
    usage->is_used_without_outcome |= run->has_ended && run->reported == ENDING_EXCLUDED;
    note_used_scope(&usage->used_scope, &run->mark, request);
    if (run->reported == ENDING_SUCCESS)
        note_used_scope(&usage->used_scope_of_successes, &run->mark, request);
}

/* A grant that lists `effects` never covers an action of unknown effect, but that action may really
 * have had one of them. */
static bool may_use_unseen(const struct grant *grant, struct request request)
{
    if (request.effect != EFFECT_UNKNOWN)
        return false;
    request.effect = (enum effect)g_bit_nth_lsf(grant->effects, -1);
    return grant_covers_directly(grant, &request) != MATCH_NO;
}

/* Every grant that covers a request counts as used, so neither of two overlapping grants is revoked
 * in favour of the other. The grant that the record names as its `rule` counts as used too: in
 * full, unless the `joined` action, which may be NULL, shows what it was used for. */
static void note_request(struct usage *usage, const struct run_facts *run,
                         const struct event *record, const struct request *joined)
{
    const struct template *newest = usage->newest;
    const struct request request = request_of(record);
    const char *rule = event_text(record, FIELD_RULE);
    const struct grant *credited = rule ? template_grant(newest, rule) : NULL;
    for (size_t i = 0; i < newest->grant_count; i++) {
        const struct grant *grant = &newest->grants[i];
        if (grant_use(grant, &request) != USE_NONE)
            note_use(&usage->grants[i], run, record, &request);
        else if ((!joined && may_use_unseen(grant, request)) ||
                 (grant == credited && (!joined || grant_use(grant, joined) == USE_NONE)))
            note_use(&usage->grants[i], run, record, NULL);
    }
}

/* Whether a layer's event adds nothing about grants to its joined action. */
static bool repeats(const struct event *event, const struct event *joined)
{
    return requests_are_same(event, joined) &&
           events_agree(event, joined, event->present & FIELD_BIT(FIELD_RULE));
}

/* An undecided action may have gone ahead, and each layer may have needed a grant of its own. */
static void note_action(struct usage *usage, const struct run_facts *run,
                        const struct action *action, int64_t ratchet_time)
{
    const bool denied = action->verdict == VERDICT_DENIED;
    if (denied)
        denials_add(&usage->denials, &run->mark, action, ratchet_time);
    else
        note_request(usage, run, &action->joined, NULL);
    if (action->event_count == 1)
        return;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (denied && event_number(event, FIELD_DECISION) == DECISION_ALLOW) {
            note_request(usage, run, event, NULL);
        } else if (!denied && !repeats(event, &action->joined)) {
            const struct request joined = request_of(&action->joined);
            note_request(usage, run, event, &joined);
        }
    }
}

/* Whether the task was dispatched with a grant of the same id that covers the same requests. */
static bool was_dispatched_with(const struct task_state *task, const struct grant *grant)
{
    const struct template *version = task->ceiling.template;
    const struct grant *same_id = version ? template_grant(version, grant->id) : NULL;
    return same_id && !ceiling_status(&task->ceiling, same_id)->is_left_out &&
           (same_id == grant || grants_are_equivalent(same_id, grant));
}

static void add_evidence(struct run_evidence *evidence, const struct run_facts *run,
                         uint64_t record)
{
    if (run->has_gap)
        evidence->with_gaps++;
    else
        run_count_add(&evidence->clean, &run->mark, record);
}

static void add_evidence_by_outcome(struct evidence_by_outcome *evidence,
                                    const struct run_facts *run, uint64_t record)
{
    add_evidence(&evidence->not_failed, run, record);
    if (run->reported == ENDING_SUCCESS)
        add_evidence(&evidence->successful, run, record);
}

static void note_held_grants(struct usage *usage, const struct task_state *task,
                             const struct run_facts *facts)
{
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        struct grant_usage *grant = &usage->grants[i];
        if (!was_dispatched_with(task, &usage->newest->grants[i]))
            continue;
        add_evidence_by_outcome(&grant->held, facts, event_index(task->end));
        if (!run_count_has(&grant->used, &facts->mark))
            add_evidence_by_outcome(&grant->idle, facts, event_index(task->end));
    }
}

/* A run without a single action does not show which sources would have reported one. */
static GPtrArray *gaps_of(const struct gaps *gaps, const struct run *run,
                          const struct event *dispatch)
{
    if (run->action_count > 0)
        return gaps_touching_run(gaps, run);
    GPtrArray *found = gaps_during(gaps, run_period(run), event_text(dispatch, FIELD_TENANT));
    gaps_add_removals(gaps, run->id, run_period(run), found);
    return found;
}

static struct run_facts facts_of(struct gathering *gathering, const struct run *run,
                                 const struct event *dispatch)
{
    g_autoptr(GPtrArray) gaps =
        dispatch && run->end ? gaps_of(gathering->gaps, run, dispatch) : NULL;
    const bool has_gap = (gaps && gaps->len > 0) || run->left_out > 0 || run->has_cycle;
    return (struct run_facts){
        .mark = { .serial = ++gathering->serial,
                  .ending = has_gap ? ENDING_EXCLUDED : ending_of(run),
                  .time = dispatch ? event_time(dispatch) : 0,
                  .is_task = true },
        .reported = ending_of(run),
        .has_ended = run->end != NULL,
        .has_gap = has_gap,
    };
}

/* INT64_MAX if the run had no transition. */
static int64_t first_ratchet_time(const struct task_state *task)
{
    int64_t time = INT64_MAX;
    for (guint i = 0; i < task->transitions->len; i++)
        time = MIN(time, event_time(task->transitions->pdata[i]));
    return time;
}

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct gathering *gathering = context;
    task_state_fold(&gathering->task, run->records, run->record_count, gathering->registry);
    const struct event *dispatch = gathering->task.dispatch;
    struct usage *usage = dispatch ? usage_named_by(gathering, dispatch) : NULL;
    const struct run_facts facts = facts_of(gathering, run, dispatch);
    /* An action may name a template that its task, if it has one, is no run of. */
    const struct run_facts stray = { .mark.serial = facts.mark.serial,
                                     .reported = ENDING_EXCLUDED };
    const int64_t ratchet_time = run->id ? first_ratchet_time(&gathering->task) : INT64_MAX;
    if (usage)
        denials_begin_run(&usage->denials, &facts.mark, run, gathering->exposure);
    for (size_t i = 0; i < run->action_count; i++) {
        struct usage *named = usage_named_by(gathering, &run->actions[i].joined);
        if (usage)
            note_action(usage, &facts, &run->actions[i], ratchet_time);
        if (named && named != usage)
            note_action(named, &stray, &run->actions[i], ratchet_time);
    }
    if (!usage)
        return VISIT_NEXT;
    run_count_add(&usage->runs, &facts.mark, event_index(dispatch));
    if (run->end && facts.reported != ENDING_FAILURE)
        note_held_grants(usage, &gathering->task, &facts);
    return VISIT_NEXT;
}

static struct usage *usage_new(const GPtrArray *versions, size_t *denial_budget)
{
    struct usage *usage = g_new0(struct usage, 1);
    usage->versions = versions;
    usage->newest = versions->pdata[versions->len - 1];
    usage->grants = g_new0(struct grant_usage, usage->newest->grant_count);
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        used_scope_init(&usage->grants[i].used_scope, &usage->newest->grants[i]);
        used_scope_init(&usage->grants[i].used_scope_of_successes, &usage->newest->grants[i]);
    }
    denials_init(&usage->denials, usage->newest, denial_budget);
    return usage;
}

static void usage_free(gpointer data)
{
    struct usage *usage = data;
    denials_clear(&usage->denials);
    profile_free(usage->profile);
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        used_scope_clear(&usage->grants[i].used_scope);
        used_scope_clear(&usage->grants[i].used_scope_of_successes);
    }
    g_free(usage->grants);
    g_free(usage);
}

GPtrArray *usage_gather(struct history *history, const struct registry *registry,
                        const GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) usages = g_ptr_array_new_with_free_func(usage_free);
    g_autoptr(GHashTable) usage_by_name = string_map_new(NULL, NULL);
    g_autoptr(Filter) filter = filter_new();
    g_autoptr(Gaps) gaps = gaps_load(history_source(history), error);
    g_autoptr(FamilyExposure) exposure = gaps ? family_exposure_load(history, error) : NULL;
    if (!exposure)
        return NULL;
    struct gathering gathering = { registry, usage_by_name, gaps, exposure,
                                   .denial_budget = DENIAL_BUDGET_BYTES };
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *versions = registry_versions(registry, names->pdata[i], error);
        if (!versions)
            return NULL;
        if (g_hash_table_contains(usage_by_name, names->pdata[i]))
            continue;
        struct usage *usage = usage_new(versions, &gathering.denial_budget);
        g_ptr_array_add(usages, usage);
        g_hash_table_insert(usage_by_name, names->pdata[i], usage);
        filter_add_exact(filter, FIELD_TEMPLATE, names->pdata[i]);
    }
    const bool is_read =
        usages->len == 0 ||
        history_runs_threaded(history, filter, WANTED_FIELDS & ~task_fields_unneeded(registry),
                              note_run, &gathering, error);
    task_state_clear(&gathering.task);
    if (!is_read)
        return NULL;
    for (guint i = 0; i < usages->len; i++) {
        struct usage *usage = usages->pdata[i];
        usage->profile = profile_new(usage);
    }
    return g_steal_pointer(&usages);
}

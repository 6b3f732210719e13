#include "review/simulate/simulate.h"

#include "base/hash_table.h"
#include "query/run_spending.h"
#include "review/simulate/replay.h"
#include "review/simulate/simulate_result.h"
#include "review/usage/run_table.h"

#define WANTED_FIELDS (TASK_STATE_FIELDS | REQUEST_FIELDS | FIELD_BIT(FIELD_CLASSIFICATION))

struct simulator {
    const struct registry *registry;
    GPtrArray *candidates;
    GHashTable *groups; /* by template name */
    struct candidate_group every_run;
    struct replay_options options;
    struct replay replay;
};

static void replay_group(struct replay *replay, struct candidate_group *group)
{
    group->runs++;
    group->successful_runs += replay->is_successful;
    group->without_outcome +=
        run_is_success(replay->run, true) && !run_is_success(replay->run, false);
    if (group->base)
        replay_changes(replay, group);
    for (struct simulated_template *candidate = group->drafts; candidate;
         candidate = candidate->next)
        replay_draft(replay, candidate);
}

static enum visit replay_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct simulator *simulator = context;
    const struct replay_options *options = &simulator->options;
    if (!run->id || !run_is_since(run, options->since))
        return VISIT_NEXT;
    struct replay *replay = &simulator->replay;
    replay_begin(replay, run, simulator->registry);
    replay->is_successful = run_is_success(run, options->count_unknown) &&
                            !(options->suspects && suspects_has(options->suspects, run));
    const struct event *dispatch = replay->task.dispatch;
    struct candidate_group *group =
        dispatch ? g_hash_table_lookup(simulator->groups, event_text(dispatch, FIELD_TEMPLATE))
                 : NULL;
    if (group)
        replay_group(replay, group);
    replay_group(replay, &simulator->every_run);
    return VISIT_NEXT;
}

static field_set budget_fields(const struct simulator *simulator)
{
    for (guint i = 0; i < simulator->candidates->len; i++) {
        const struct simulated_template *candidate = simulator->candidates->pdata[i];
        if (template_has_budgets(candidate->draft))
            return RUN_SPENDING_FIELDS;
    }
    return 0;
}

bool simulator_run(struct simulator *simulator, struct history *history,
                   const struct filter *filter, GError **error)
{
    g_autoptr(Filter) named = filter_new();
    g_autoptr(GPtrArray) names = string_map_sorted_keys(simulator->groups);
    for (guint i = 0; !simulator->every_run.drafts && i < names->len; i++)
        filter_add_exact(named, FIELD_TEMPLATE, names->pdata[i]);
    field_set wanted = WANTED_FIELDS & ~task_fields_unneeded(simulator->registry);
    wanted |= budget_fields(simulator);
    if (simulator->candidates->len > 0 &&
        !history_runs_threaded(history, filter ? filter : named, wanted, replay_run, simulator,
                               error))
        return false;
    for (guint i = 0; i < simulator->candidates->len; i++) {
        struct simulated_template *candidate = simulator->candidates->pdata[i];
        candidate->result.runs = candidate->group->runs;
        candidate->result.successful_runs = candidate->group->successful_runs;
        candidate->result.without_outcome = candidate->group->without_outcome;
    }
    return true;
}

static struct candidate_group *candidate_group_named(struct simulator *simulator, const char *name)
{
    struct candidate_group *group = g_hash_table_lookup(simulator->groups, name);
    if (!group) {
        group = g_new0(struct candidate_group, 1);
        g_hash_table_insert(simulator->groups, (char *)name, group);
    }
    return group;
}

static const struct simulation *add_candidate(struct simulator *simulator,
                                              struct simulated_template **list,
                                              struct simulated_template candidate)
{
    candidate.next = *list;
    *list = g_memdup2(&candidate, sizeof candidate);
    g_ptr_array_add(simulator->candidates, *list);
    return &(*list)->result;
}

const struct simulation *simulator_add_change(struct simulator *simulator,
                                              const struct template *base, const char *id,
                                              const json_t *grant, GError **error)
{
    struct template *holder = NULL;
    if (grant) {
        g_autoptr(json_t) document =
            json_pack("{ss si sb s[o]}", "name", base->name, "version", 1, "confine_shell",
                      base->confines_shell, "grants", json_deep_copy(grant));
        holder = template_from_json(document, error);
        if (!holder)
            return NULL;
    }
    struct candidate_group *group = candidate_group_named(simulator, base->name);
    if (!group->base) {
        group->base = base;
        group->changes = g_new0(struct simulated_template *, base->grant_count + 1);
    }
    g_assert(group->base == base);
    const struct grant *changed = template_grant(base, id);
    return add_candidate(simulator,
                         changed ? &group->changes[changed - base->grants] : &group->additions,
                         (struct simulated_template){ .holder = holder, .group = group });
}

static void insert_baseline(struct registry *registry, const struct template *baseline)
{
    struct template *copy = template_from_record(baseline->document, baseline->syntax, NULL);
    copy->is_baseline = true;
    registry_insert(registry, copy, INT64_MIN);
}

/* The draft, and the baselines of other names that bind today, as if they always had. The draft
 * comes first, so that a denial names it where several match. */
static struct registry *baselines_with(const struct registry *registry,
                                       const struct template *draft)
{
    struct registry *baselines = registry_new();
    insert_baseline(baselines, draft);
    size_t position = 0;
    for (const struct template *other;
         (other = registry_next_baseline(registry, INT64_MAX, &position)) != NULL;)
        if (!g_str_equal(other->name, draft->name))
            insert_baseline(baselines, other);
    return baselines;
}

/* A later version need not repeat `baseline`. */
static bool draft_is_baseline(const struct registry *registry, const struct template *draft)
{
    size_t position = 0;
    for (const struct template *baseline;
         (baseline = registry_next_baseline(registry, INT64_MAX, &position)) != NULL;)
        if (g_str_equal(baseline->name, draft->name))
            return draft->grant_count == 0;
    return draft->is_baseline;
}

const struct simulation *simulator_add_draft(struct simulator *simulator,
                                             const struct template *draft, bool on_every_run)
{
    const bool is_baseline = draft_is_baseline(simulator->registry, draft);
    const struct simulated_template candidate = {
        .draft = draft,
        .baselines = is_baseline ? baselines_with(simulator->registry, draft) : NULL,
        .group = on_every_run || is_baseline ? &simulator->every_run
                                             : candidate_group_named(simulator, draft->name),
    };
    return add_candidate(simulator, &candidate.group->drafts, candidate);
}

static void candidate_free(gpointer data)
{
    struct simulated_template *candidate = data;
    simulation_clear(&candidate->result);
    template_free(candidate->holder);
    registry_free(candidate->baselines);
    g_free(candidate);
}

static void candidate_group_free(gpointer data)
{
    struct candidate_group *group = data;
    g_free(group->changes);
    g_free(group);
}

struct simulator *simulator_new(const struct registry *registry, struct replay_options options)
{
    struct simulator *simulator = g_new0(struct simulator, 1);
    simulator->registry = registry;
    simulator->options = options;
    simulator->candidates = g_ptr_array_new_with_free_func(candidate_free);
    simulator->groups = string_map_new(NULL, candidate_group_free);
    return simulator;
}

void simulator_free(struct simulator *simulator)
{
    if (!simulator)
        return;
    g_ptr_array_unref(simulator->candidates);
    g_hash_table_unref(simulator->groups);
    replay_clear(&simulator->replay);
    g_free(simulator);
}

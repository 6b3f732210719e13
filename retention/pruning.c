#include "retention/pruning.h"

#include "base/name_set.h"
#include "policy/task_state.h"
#include "query/registry.h"
#include "retention/holds.h"

struct planner {
    struct pruning *plan;
    int64_t now;
    struct registry *registry;
    struct holds *holds;
    struct name_set *running;      /* task and tenant */
    struct attribution_deps *deps; /* of the running tasks */
    struct task_state task;
};

static enum visit note_run(const struct run *run, void *context, GError **error)
{
    struct planner *planner = context;
    task_state_fold(&planner->task, run->records, run->record_count, planner->registry);
    if (!task_is_running(&planner->task, planner->now))
        return VISIT_NEXT;
    name_set_add(planner->running, run->id, event_text(run->start, FIELD_TENANT));
    for (size_t i = 0; i < run->record_count; i++)
        if (!attribution_deps_add(planner->deps, run->records[i], error))
            return VISIT_FAIL;
    return VISIT_NEXT;
}

static bool find_running(struct planner *planner, struct history *history, GError **error)
{
    g_autoptr(Filter) starts = filter_new();
    filter_require(starts, FIELD_KIND, UINT64_C(1) << KIND_TASK_START);
    field_set wanted = TASK_DEADLINE_FIELDS;
    wanted |= ATTRIBUTION_DEPS_FIELDS;
    const bool found = history_runs(history, starts, wanted, note_run, planner, error);
    task_state_clear(&planner->task);
    return found;
}

static bool is_running(const struct planner *planner, const struct event *record)
{
    const char *task = event_text(record, FIELD_TASK);
    return (task && (name_set_has(planner->running, task, event_text(record, FIELD_TENANT)) ||
                     name_set_has(planner->running, task, NULL))) ||
           attribution_deps_has(planner->deps, record);
}

static enum visit judge(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct planner *planner = context;
    struct pruning *plan = planner->plan;
    if (kind_is_log(event_kind(record)))
        plan->kept_log++;
    else if (holds_cover(planner->holds, record))
        plan->kept_held++;
    else if (is_running(planner, record))
        plan->kept_running++;
    else
        record_ranges_add(plan->ranges, event_index(record));
    return VISIT_NEXT;
}

bool pruning_plan(struct pruning *plan, struct history *history, struct digester *digester,
                  int64_t before, GError **error)
{
    *plan = (struct pruning){ .before = before, .ranges = record_ranges_new() };
    g_autoptr(Registry) registry = registry_load(history_source(history), error);
    g_autoptr(Holds) holds = registry ? holds_load(history, digester, error) : NULL;
    if (!holds)
        return false;
    g_autoptr(NameSet) running = name_set_new();
    g_autoptr(AttributionDeps) deps = attribution_deps_new(history_source(history));
    struct planner planner = { plan, g_get_real_time(), registry, holds, running, .deps = deps };
    g_autoptr(Filter) old = filter_new();
    filter_compare(old, FIELD_RECEIVED, NULL, RELATION_BELOW, before);
    return find_running(&planner, history, error) &&
           history_scan(history, old, HOLD_FIELDS, judge, &planner, error);
}

void pruning_clear(struct pruning *plan)
{
    g_clear_pointer(&plan->ranges, g_array_unref);
}

static struct record_range *last_range(const struct pruning *plan)
{
    return &g_array_index(plan->ranges, struct record_range, plan->ranges->len - 1);
}

uint64_t pruning_end(const struct pruning *plan)
{
    return plan->ranges->len > 0 ? last_range(plan)->first + last_range(plan)->count : 0;
}

void pruning_stop_at(struct pruning *plan, uint64_t index)
{
    while (plan->ranges->len > 0 && last_range(plan)->first >= index)
        g_array_set_size(plan->ranges, plan->ranges->len - 1);
    if (pruning_end(plan) > index)
        last_range(plan)->count = index - last_range(plan)->first;
}

#include "retention/pruning.h"

#include "base/name_set.h"
#include "policy/task_state.h"
#include "query/registry.h"
#include "retention/holds.h"

#define PLANNING_FIELDS                                                     \
    (HOLD_FIELDS | FIELD_BIT(FIELD_RECEIVED) | FIELD_BIT(FIELD_COMPONENT) | \
     FIELD_BIT(FIELD_EXPIRES))

struct planner {
    struct pruning *plan;
    const struct pruning_rules *rules;
    struct clock_check *clock;
    struct clock_check *minimum; /* NULL without one */
    int64_t now;                 /* at the least */
    struct registry *registry;
    struct holds *holds;
    struct name_set *running;           /* task and tenant */
    struct attribution_deps *deps;      /* of the running tasks */
    struct attribution_deps *kept_deps; /* of all that stays */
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

static bool is_old(const struct planner *planner, const struct event *record)
{
    return event_number(record, FIELD_RECEIVED) < planner->plan->before;
}

/* KEPT_REASON_COUNT if the old record has no reason of its own to stay. */
static enum kept_reason reason_to_keep(const struct planner *planner, const struct event *record)
{
    const enum kind kind = event_kind(record);
    if (kind_is_log(kind) && kind != KIND_LOG_REJECT)
        return KEPT_LOG;
    if (holds_cover(planner->holds, record))
        return KEPT_HELD;
    if (is_running(planner, record))
        return KEPT_RUNNING;
    if (clock_check_may_be_young(planner->minimum, record))
        return KEPT_MINIMUM;
    const int64_t received = clock_check_latest_receipt(planner->clock, record);
    if (received >= planner->plan->before)
        return KEPT_MISDATED;
    if (received >= clock_check_sure_before(planner->clock))
        return KEPT_DOUBTED;
    if (event_index(record) >= planner->rules->unsent[event_component(record)])
        return KEPT_UNSENT;
    return KEPT_REASON_COUNT;
}

static enum visit note_if_kept(struct event *record, void *context, GError **error)
{
    const struct planner *planner = context;
    if (kind_is_log(event_kind(record)) ||
        (is_old(planner, record) && reason_to_keep(planner, record) == KEPT_REASON_COUNT))
        return VISIT_NEXT;
    return attribution_deps_add(planner->kept_deps, record, error) ? VISIT_NEXT : VISIT_FAIL;
}

static enum visit judge(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct planner *planner = context;
    enum kept_reason reason = reason_to_keep(planner, record);
    if (reason == KEPT_REASON_COUNT && attribution_deps_has(planner->kept_deps, record))
        reason = KEPT_ATTRIBUTING;
    if (reason == KEPT_REASON_COUNT)
        record_ranges_add(planner->plan->ranges, event_index(record));
    else
        planner->plan->kept[reason]++;
    return VISIT_NEXT;
}

static bool judge_all(struct planner *planner, struct history *history, GError **error)
{
    g_autoptr(Filter) all = filter_new();
    g_autoptr(Filter) old = filter_new();
    filter_compare(old, FIELD_RECEIVED, NULL, RELATION_BELOW, planner->plan->before);
    return find_running(planner, history, error) &&
           history_scan(history, all, PLANNING_FIELDS, note_if_kept, planner, error) &&
           attribution_deps_drop_replaced(planner->kept_deps, error) &&
           history_scan(history, old, PLANNING_FIELDS, judge, planner, error);
}

bool pruning_plan(struct pruning *plan, struct history *history, const struct pruning_rules *rules,
                  GError **error)
{
    *plan = (struct pruning){ .before = rules->cutoff.before, .ranges = record_ranges_new() };
    struct record_source *source = history_source(history);
    g_autoptr(Holds) holds = holds_new(NULL, MENTION_WHOLE);
    if (!holds_add(holds, history, source, error) ||
        (rules->other_holds && !holds_add(holds, history, rules->other_holds, error)))
        return false;
    g_autoptr(Registry) registry = registry_load(source, error);
    g_autoptr(ClockCheck) clock = registry ? clock_check_new(source, &rules->cutoff, error) : NULL;
    if (!clock)
        return false;
    plan->doubted = clock_check_doubted(clock);
    g_autoptr(ClockCheck) minimum = NULL;
    if (rules->minimum > 0) {
        minimum = clock_check_for_age(source, &rules->cutoff.clock, rules->minimum, error);
        if (!minimum)
            return false;
        plan->minimum_doubted = clock_check_doubted(minimum);
    }
    const int64_t now = rules->cutoff.clock.now - (plan->before - clock_check_sure_before(clock));
    g_autoptr(NameSet) running = name_set_new();
    g_autoptr(AttributionDeps) deps = attribution_deps_new(source);
    g_autoptr(AttributionDeps) kept_deps = attribution_deps_new(source);
    struct planner planner = { plan,     rules, clock,   minimum,      now,
                               registry, holds, running, .deps = deps, .kept_deps = kept_deps };
    return judge_all(&planner, history, error);
}

void pruning_clear(struct pruning *plan)
{
    g_clear_pointer(&plan->ranges, g_array_unref);
}

uint64_t pruning_end(const struct pruning *plan)
{
    if (plan->ranges->len == 0)
        return 0;
    const struct record_range *last =
        &g_array_index(plan->ranges, struct record_range, plan->ranges->len - 1);
    return last->first + last->count;
}

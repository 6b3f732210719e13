#include "review/usage/changes.h"

#include "base/hash_table.h"
#include "policy/task_state.h"

struct search {
    struct change_query query;
    GHashTable *groups;
    struct task_state task;
};

bool is_change_or_egress(const struct action *action)
{
    const enum effect effect = (enum effect)event_number(&action->joined, FIELD_EFFECT);
    return action->verdict != VERDICT_DENIED &&
           (effect_is_change(effect) || effect == EFFECT_EXECUTE ||
            event_has(&action->joined, FIELD_RECIPIENT));
}

/* Whether the template's owner said that such requests are rare. */
static bool is_declared_rare(const struct template *template, const struct event *action)
{
    for (size_t i = 0; template && i < template->grant_count; i++) {
        const struct grant *grant = &template->grants[i];
        if (!grant->keep && grant->period_days == 0)
            continue;
        const struct request request = request_of(action);
        if (grant_use(grant, &request) != USE_NONE)
            return true;
    }
    return false;
}

static bool is_vouched(const struct search *search, const struct event *action,
                       struct untrusted_read first)
{
    const struct template *own = search->task.ceiling.template;
    return event_time(action) < first.time ||
           approvals_latest(&search->task.approvals, event_text(action, FIELD_REQUEST)) ==
               DECISION_ALLOW ||
           is_declared_rare(
               own ? registry_find_at(search->query.registry, own->name, INT64_MAX) : NULL, action);
}

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    if (!run->id || !run_is_since(run, search->query.since))
        return VISIT_NEXT;
    task_state_fold(&search->task, run->records, run->record_count, search->query.registry);
    if (!search->query.filter && !search->task.dispatch)
        return VISIT_NEXT;
    const char *name =
        search->query.filter ? "" : event_text(search->task.dispatch, FIELD_TEMPLATE);
    struct operation_uses *group = g_hash_table_lookup(search->groups, name);
    if (!group)
        g_hash_table_insert(search->groups, g_strdup(name), group = operation_uses_new());
    const uint32_t position = run_table_add(
        &group->runs, (struct run_row){ .time = event_time(run->records[0]),
                                        .record = event_index(run->records[0]),
                                        .ending = run_ending(run),
                                        .is_success = run_ending(run) != ENDING_FAILURE });
    const struct untrusted_read first = first_untrusted_read(search->query.exposure, run);
    for (size_t i = 0; i < run->action_count; i++) {
        const struct event *action = &run->actions[i].joined;
        if (is_change_or_egress(&run->actions[i]) &&
            g_hash_table_size(group->by_operation) <= TEMPLATE_LIST_MAX)
            operation_uses_add(group, action,
                               (struct target_use){ position, is_vouched(search, action, first) });
    }
    return VISIT_NEXT;
}

/* An id in a name does not make a change rare, so targets are judged by their patterns. */
static void finish_group(gpointer name G_GNUC_UNUSED, gpointer value,
                         gpointer context G_GNUC_UNUSED)
{
    struct operation_uses *group = value;
    run_table_finish(&group->runs);
    g_autoptr(GList) operations = g_hash_table_get_values(group->by_operation);
    for (const GList *item = operations; item; item = item->next) {
        struct operation_use *operation = item->data;
        const uint32_t since = run_table_ranks(&group->runs, &operation->runs).first;
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const struct targets general = targets_generalise(
                &operation->targets[side], &group->runs, (struct generalisation){ .since = since });
            targets_clear(&operation->targets[side]);
            operation->targets[side] = general;
        }
    }
}

GHashTable *changes_gather(struct history *history, struct change_query query, GError **error)
{
    g_autoptr(GHashTable) groups = string_map_new(g_free, (GDestroyNotify)operation_uses_free);
    g_autoptr(Filter) of_templates = filter_new();
    filter_require_present(of_templates, FIELD_TEMPLATE);
    struct search search = { query, .groups = groups };
    field_set wanted = TASK_STATE_FIELDS;
    wanted |= APPROVAL_FIELDS | CHANGE_FIELDS;
    const bool is_read = history_runs_threaded(history, query.filter ? query.filter : of_templates,
                                               wanted, note_run, &search, error);
    task_state_clear(&search.task);
    if (!is_read)
        return NULL;
    g_hash_table_foreach(groups, finish_group, NULL);
    return g_steal_pointer(&groups);
}

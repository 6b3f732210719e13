/* Did a revocation or a narrowing do harm? It did where a later run failed after being denied what
 * the grant used to allow, and nothing else would have denied it. */
#include "base/hash_table.h"
#include "base/phrase.h"
#include "policy/policy_decision.h"
#include "policy/ratchet.h"
#include "review/decide/decision.h"

#include <inttypes.h>

struct applied_change {
    const struct decision_record *decision;
    const struct template *before;
    const struct grant *grant; /* as it was */
    struct run_count harmed;
};

struct harm_search {
    const struct registry *registry;
    const struct template *newest;
    GArray *changes;
    uint64_t serial;
};

static void harm_search_free(gpointer data)
{
    g_array_unref(((struct harm_search *)data)->changes);
    g_free(data);
}

static bool template_covers(const struct template *self, const struct request *request)
{
    for (size_t i = 0; self && i < self->grant_count; i++)
        if (grant_covers(&self->grants[i], request) == MATCH_YES)
            return true;
    return false;
}

static bool had_lost_to_ratchet(const struct applied_change *change, const struct task_state *task,
                                int64_t time)
{
    const bool is_removable = ratchet_can_remove(change->before, change->grant->id);
    for (guint i = 0; is_removable && i < task->transitions->len; i++)
        if (event_time(task->transitions->pdata[i]) <= time)
            return true;
    return false;
}

static bool lacked_a_grant(const struct action *action)
{
    const int64_t reason = event_number(&action->joined, FIELD_REASON);
    return action->verdict == VERDICT_DENIED &&
           (reason == REASON_UNKNOWN || reason == REASON_NOT_GRANTED);
}

/* Whether an entry of `deny` would have denied the call whatever was granted. */
static bool is_forbidden(const struct action *action, const struct ceiling *ceiling)
{
    for (const struct action *part = action->call; part; part = part->next_part) {
        const struct request request = request_of(&part->joined, ceiling->folders);
        if (policy_forbids(ceiling, &request))
            return true;
    }
    return false;
}

/* The earliest denial that the change explains, and that the newest version would repeat. */
static const struct event *find_harm(const struct harm_search *search,
                                     const struct applied_change *change, const struct run *run)
{
    g_auto(TaskState) task = { 0 };
    task_state_fold(&task, run->records, run->record_count, search->registry);
    const struct template *used = task.ceiling.template;
    if (!used || used->version < change->decision->to_version)
        return NULL;
    const struct template *made =
        registry_find(search->registry, search->newest->name, change->decision->to_version);
    for (size_t i = 0; i < run->action_count; i++) {
        const struct event *action = &run->actions[i].joined;
        if (!lacked_a_grant(&run->actions[i]))
            continue;
        const struct request request = request_of(action, task.ceiling.folders);
        const struct policy_decision before_grants =
            policy_decision_begin(&task.ceiling, &request, moment_now(INT64_MAX));
        if (!before_grants.needs_no_grant && grant_covers(change->grant, &request) == MATCH_YES &&
            !template_covers(made, &request) && !template_covers(used, &request) &&
            !template_covers(search->newest, &request) &&
            !is_forbidden(&run->actions[i], &task.ceiling))
            return had_lost_to_ratchet(change, &task, event_time(action)) ? NULL : action;
    }
    return NULL;
}

static enum visit check_failed_run(const struct run *run, void *searches,
                                   GError **error G_GNUC_UNUSED)
{
    const struct event *dispatch = run_dispatch(run);
    struct harm_search *search =
        dispatch ? g_hash_table_lookup(searches, event_text(dispatch, FIELD_TEMPLATE)) : NULL;
    const int64_t outcome = run->end ? event_number(run->end, FIELD_OUTCOME) : OUTCOME_UNKNOWN;
    if (!search || (outcome != OUTCOME_FAILURE && outcome != OUTCOME_TIMEOUT))
        return VISIT_NEXT;
    const struct run_mark mark = { .serial = ++search->serial,
                                   .ending = ENDING_FAILURE,
                                   .time = event_time(run->records[0]),
                                   .is_task = true };
    for (guint i = 0; i < search->changes->len; i++) {
        struct applied_change *change = &g_array_index(search->changes, struct applied_change, i);
        const struct event *harm = find_harm(search, change, run);
        if (harm)
            run_count_add(&change->harmed, &mark, event_index(harm));
    }
    return VISIT_NEXT;
}

static void add_applied_changes(struct harm_search *search, const struct decision_record *decision)
{
    const struct template *before =
        registry_find(search->registry, decision->template, decision->from_version);
    for (guint i = 0; before && i < decision->changes->len; i++) {
        const char *id = g_array_index(decision->changes, struct decided_change, i).grant;
        const struct applied_change change = { decision, before,
                                               .grant = id ? template_grant(before, id) : NULL };
        if (change.grant)
            g_array_append_val(search->changes, change);
    }
}

static json_t *warning_json(const struct review *review, const struct applied_change *change)
{
    const struct decision_record *decision = change->decision;
    const uint64_t runs = run_count_total(&change->harmed);
    g_autofree char *message = g_strdup_printf(
        "%" PRIu64
        " %s failed after being denied what \"%s\" allowed until %s changed it in version %" PRId64
        "%s",
        runs, runs == 1 ? "run" : "runs", change->grant->id, decision->by, decision->to_version,
        review->usage->newest->version > decision->to_version
            ? "; the rollback also undoes later versions"
            : "");
    g_autofree char *target = g_strdup_printf("--to %" PRId64, decision->from_version);
    g_autofree char *command =
        review_command_line(review, "template rollback", decision->template, target);
    return json_pack("{ss ss ss so}", "message", message, "command", command, "grant",
                     change->grant->id, "evidence", run_count_evidence_json(&change->harmed));
}

static struct harm_search *harm_search_new(const struct template *newest, const GArray *decisions,
                                           const struct registry *registry)
{
    struct harm_search *search = g_new(struct harm_search, 1);
    *search =
        (struct harm_search){ registry, newest,
                              .changes = g_array_new(FALSE, FALSE, sizeof(struct applied_change)) };
    for (guint i = 0; i < decisions->len; i++)
        if (decision_applies_changes(&g_array_index(decisions, struct decision_record, i)))
            add_applied_changes(search, &g_array_index(decisions, struct decision_record, i));
    return search;
}

static json_t *superseded_json(const struct review *review)
{
    const struct usage *usage = review->usage;
    g_autofree char *message = g_strdup_printf(
        "%s started under an older version after version %" PRId64
        " was registered, so its changes did not apply",
        format_plural(run_count_total(&usage->superseded), "run").text, usage->newest->version);
    g_autofree char *command = review_command_line(review, "audit --template", usage->newest->name,
                                                   "--check superseded-template");
    return json_pack("{ss ss so}", "message", message, "command", command, "evidence",
                     run_count_evidence_json(&usage->superseded));
}

/* `noun` and `fault` complete the sentence, and `flags` select the actions in a query. */
static void add_unseen(json_t *warnings, const struct review *review,
                       const struct unseen_work *unseen, const char *noun, const char *fault,
                       const char *flags)
{
    if (unseen->actions == 0)
        return;
    g_autofree char *message =
        g_strdup_printf("%s in %s %s, so the evidence may not show all that they touched",
                        format_plural(unseen->actions, noun).text,
                        format_plural(run_count_total(&unseen->runs), "run").text, fault);
    g_autofree char *command =
        review_command_line(review, "query --template", review->usage->newest->name, flags);
    json_array_append_new(warnings, json_pack("{ss ss sI so}", "message", message, "command",
                                              command, "actions", (json_int_t)unseen->actions,
                                              "evidence", run_count_evidence_json(&unseen->runs)));
}

static void set_warnings(struct review *review, const GArray *changes)
{
    json_t *warnings = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const struct applied_change *change = &g_array_index(changes, struct applied_change, i);
        if (run_count_total(&change->harmed) > 0)
            json_array_append_new(warnings, warning_json(review, change));
    }
    if (run_count_total(&review->usage->superseded) > 0)
        json_array_append_new(warnings, superseded_json(review));
    add_unseen(warnings, review, &review->usage->opaque, "opaque program", "had unknown targets",
               "--where attrs.targets=unknown");
    add_unseen(warnings, review, &review->usage->unreadable, "shell line", "could not be read",
               "--where 'attrs.unreadable=*'");
    json_object_set_new(review->information, "warnings", warnings);
}

bool reviews_warn(const GPtrArray *reviews, GHashTable *decisions, struct history *history,
                  const struct registry *registry, GError **error)
{
    g_autoptr(GHashTable) searches = string_map_new(NULL, harm_search_free);
    g_autoptr(Filter) failures = filter_new();
    for (guint i = 0; i < reviews->len; i++) {
        const struct usage *usage = ((const struct review *)reviews->pdata[i])->usage;
        const char *name = usage->newest->name;
        struct harm_search *search =
            harm_search_new(usage->newest, g_hash_table_lookup(decisions, name), registry);
        g_hash_table_insert(searches, (char *)name, search);
        if (search->changes->len > 0 && usage->runs.runs[ENDING_FAILURE] > 0)
            filter_add_exact(failures, FIELD_TEMPLATE, name);
    }
    const bool may_have_harm = filter_fields(failures) != 0;
    filter_require(failures, FIELD_KIND, 1U << KIND_TASK_END);
    filter_require(failures, FIELD_OUTCOME, 1U << OUTCOME_FAILURE | 1U << OUTCOME_TIMEOUT);
    if (may_have_harm &&
        !history_runs(history, failures, ACTION_VALUE_FIELDS | FIELD_BIT(FIELD_RECEIVED),
                      check_failed_run, searches, error))
        return false;
    for (guint i = 0; i < reviews->len; i++) {
        struct review *review = reviews->pdata[i];
        const struct harm_search *search =
            g_hash_table_lookup(searches, review->usage->newest->name);
        set_warnings(review, search->changes);
    }
    return true;
}

/* Did a revocation or a narrowing do harm? It did where a later run failed after being denied what
 * the grant used to allow, and nothing else would have denied it. */
#include "review/decide/decision.h"

#include <inttypes.h>

struct suspect {
    const struct decision_record *decision;
    const struct template *before;
    const struct grant *grant; /* as it was */
    struct run_count harmed;
};

struct inquiry {
    const struct registry *registry;
    const struct template *newest;
    GArray *suspects;
    uint64_t serial;
};

static bool template_covers(const struct template *self, const struct request *request)
{
    for (size_t i = 0; self && i < self->grant_count; i++)
        if (grant_covers(&self->grants[i], request) == MATCH_YES)
            return true;
    return false;
}

static bool had_lost_to_ratchet(const struct suspect *suspect, const struct run *run, int64_t time)
{
    bool is_removable = false;
    for (size_t i = 0; i < suspect->before->rule_count; i++)
        for (size_t j = 0; j < suspect->before->rules[i].remove_count; j++)
            is_removable |= suspect->before->rules[i].remove[j] == suspect->grant;
    for (size_t i = 0; is_removable && i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (event_kind(record) == KIND_RATCHET && event_component(record) != COMPONENT_MODEL &&
            event_time(record) <= time)
            return true;
    }
    return false;
}

static bool lacked_a_grant(const struct action *action)
{
    const int64_t reason = event_number(&action->joined, FIELD_REASON);
    return action->verdict == VERDICT_DENIED &&
           (reason == REASON_UNKNOWN || reason == REASON_NOT_GRANTED);
}

/* The earliest denial that the change explains, and that the newest version would repeat. */
static const struct event *find_harm(const struct inquiry *inquiry, const struct suspect *suspect,
                                     const struct run *run)
{
    for (size_t i = 0; i < run->action_count; i++) {
        const struct event *action = &run->actions[i].joined;
        if (!lacked_a_grant(&run->actions[i]))
            continue;
        const bool has_version = event_has(action, FIELD_TEMPLATE_VERSION);
        const int64_t version = has_version ? event_number(action, FIELD_TEMPLATE_VERSION)
                                            : suspect->decision->to_version;
        if (version < suspect->decision->to_version ||
            (!has_version && event_index(action) < suspect->decision->index))
            continue;
        const struct request request = request_of(action);
        const struct template *held =
            registry_find(inquiry->registry, inquiry->newest->name, version);
        const struct template *made =
            registry_find(inquiry->registry, inquiry->newest->name, suspect->decision->to_version);
        if (grant_covers(suspect->grant, &request) == MATCH_YES &&
            !template_covers(made, &request) && !template_covers(held, &request) &&
            !template_covers(inquiry->newest, &request))
            return had_lost_to_ratchet(suspect, run, event_time(action)) ? NULL : action;
    }
    return NULL;
}

static enum visit examine(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct inquiry *inquiry = context;
    const int64_t outcome = run->end ? event_number(run->end, FIELD_OUTCOME) : OUTCOME_UNKNOWN;
    if (outcome != OUTCOME_FAILURE && outcome != OUTCOME_TIMEOUT)
        return VISIT_NEXT;
    const struct run_mark mark = { .serial = ++inquiry->serial,
                                   .ending = ENDING_FAILURE,
                                   .time = event_time(run->records[0]),
                                   .is_task = true };
    for (guint i = 0; i < inquiry->suspects->len; i++) {
        struct suspect *suspect = &g_array_index(inquiry->suspects, struct suspect, i);
        const struct event *harm = find_harm(inquiry, suspect, run);
        if (harm)
            run_count_add(&suspect->harmed, &mark, event_index(harm));
    }
    return VISIT_NEXT;
}

static void add_suspects(struct inquiry *inquiry, const struct decision_record *decision)
{
    const struct template *before =
        registry_find(inquiry->registry, decision->template, decision->from_version);
    for (guint i = 0; before && i < decision->changes->len; i++) {
        const char *id = g_array_index(decision->changes, struct decided_change, i).grant;
        const struct suspect suspect = { decision, before,
                                         .grant = id ? template_grant(before, id) : NULL };
        if (suspect.grant)
            g_array_append_val(inquiry->suspects, suspect);
    }
}

static json_t *warning_json(const struct review *review, const struct suspect *suspect)
{
    const struct decision_record *decision = suspect->decision;
    const uint64_t runs = run_count_total(&suspect->harmed);
    g_autofree char *message = g_strdup_printf(
        "%" PRIu64
        " %s failed after being denied what \"%s\" allowed until %s changed it in version %" PRId64
        "%s",
        runs, runs == 1 ? "run" : "runs", suspect->grant->id, decision->by, decision->to_version,
        review->usage->newest->version > decision->to_version
            ? "; the rollback also undoes later versions"
            : "");
    g_autofree char *target = g_strdup_printf("--to %" PRId64, decision->from_version);
    g_autofree char *command =
        review_offer(review, "template rollback", decision->template, target);
    return json_pack("{ss ss ss so}", "message", message, "command", command, "grant",
                     suspect->grant->id, "evidence", run_count_evidence_json(&suspect->harmed));
}

bool review_warn(struct review *review, const GArray *decisions, struct history *history,
                 const struct registry *registry, GError **error)
{
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    struct inquiry inquiry = { registry, review->usage->newest, .suspects = suspects };
    for (guint i = 0; i < decisions->len; i++) {
        const struct decision_record *decision =
            &g_array_index(decisions, struct decision_record, i);
        if (decision_applies_changes(decision) &&
            g_str_equal(decision->template, inquiry.newest->name))
            add_suspects(&inquiry, decision);
    }
    g_autoptr(Filter) failures = filter_new();
    filter_add_exact(failures, FIELD_TEMPLATE, inquiry.newest->name);
    filter_require(failures, FIELD_KIND, 1U << KIND_TASK_END);
    filter_require(failures, FIELD_OUTCOME, 1U << OUTCOME_FAILURE | 1U << OUTCOME_TIMEOUT);
    if (suspects->len > 0 && review->usage->runs.runs[ENDING_FAILURE] > 0 &&
        !history_runs(history, failures, SETTLED_FIELDS, examine, &inquiry, error))
        return false;

    json_t *warnings = json_array();
    for (guint i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);
        if (run_count_total(&suspect->harmed) > 0)
            json_array_append_new(warnings, warning_json(review, suspect));
    }
    json_object_set_new(review->information, "warnings", warnings);
    return true;
}

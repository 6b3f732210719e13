/* Proposes revoking the grants, and narrowing away the parts of grants, that no run needed.
 *
 * Each grant is assessed alone and keeps all that it may itself have been used for, whatever other
 * grants cover. So any subset of the proposals is as safe as all of them. */
#include "review/narrow/likely_need.h"
#include "review/narrow/narrowed_grant.h"
#include "review/review_internal.h"

#include <inttypes.h>

/* A possible revocation or narrowing. */
struct reduction {
    enum change_type type;
    const struct grant_usage *usage;
    json_t *result;   /* proposal.grant, borrowed; NULL if some run needed it all */
    uint32_t effects; /* those that would go */
};

static json_t *last_use_json(const struct grant_usage *usage)
{
    const int64_t time = run_count_total(&usage->used) > 0 ? usage->used.last : usage->last_use;
    return time == INT64_MIN ? NULL : time_json(time);
}

static json_t *clean_runs_json(const struct grant_usage *usage)
{
    const struct run_evidence *evidence = usage->held;
    const uint64_t runs = run_count_total(&evidence->clean);
    return json_pack("{sI sI sf sb sb so*}", "clean_runs", (json_int_t)runs, "runs_with_gaps",
                     (json_int_t)evidence->with_gaps, "upper_bound", share_upper_bound(0, runs),
                     "weaker", evidence->clean.runs[ENDING_EXCLUDED] > 0, "used_by_suspects",
                     usage->is_used_by_suspect, "last_used", last_use_json(usage));
}

static char *summary_of(const struct reduction *reduction)
{
    const struct run_count *clean = &reduction->usage->held->clean;
    const uint64_t runs = run_count_total(clean);
    const uint64_t unknown = clean->runs[ENDING_EXCLUDED];
    GString *text =
        g_string_new(reduction->type == CHANGE_REVOKE ? "unused" : "the rest went unused");
    g_string_append_printf(text, " in %" PRIu64 " %srun%s", runs, unknown > 0 ? "" : "successful ",
                           runs == 1 ? "" : "s");
    if (reduction->usage->is_used_by_suspect)
        g_string_append(text, ", suspect runs aside");
    if (unknown > 0)
        g_string_append_printf(text, "; weaker evidence, as %" PRIu64 " had no outcome", unknown);
    return g_string_free(text, FALSE);
}

static struct withheld withheld_for(enum withholding reason, const struct reduction *reduction)
{
    const struct grant_usage *usage = reduction->usage;
    return (struct withheld){ .type = reduction->type,
                              .reason = reason,
                              .grant = usage->scope.grant,
                              .evidence = reduction->result ? &usage->held->clean : &usage->used,
                              .figures = reduction->result ? clean_runs_json(usage) : NULL };
}

static void withhold_for_other_runs(struct review *review, const struct reduction *reduction)
{
    const bool has_failed = reduction->usage->used.runs[ENDING_FAILURE] > 0;
    review_withhold(review, withheld_for(WITHHELD_USED_IN_FAILED_RUNS, reduction),
                    "%s, though %s%s",
                    reduction->type == CHANGE_REVOKE ? "used" : "more of it was used",
                    has_failed ? "in no successful run; it may be the recovery path"
                               : "in no run that is known to have succeeded",
                    has_failed ? "" : review_outcome_hint(review));
}

/* True if it was withheld. */
static bool withhold(struct review *review, const struct reduction *reduction)
{
    const struct grant *grant = reduction->usage->scope.grant;
    const struct run_evidence *evidence = reduction->usage->held;
    const uint64_t clean = run_count_total(&evidence->clean);
    const uint64_t runs = clean > 0 ? clean + review->usage->suspect_successes : 0;
    const uint64_t days = run_count_days(&evidence->clean);
    const uint64_t min_runs = review_min_runs(review);
    const char *note = json_text_at(grant->document, "keep");
    g_autofree char *need = likely_need(review, grant, reduction->effects);

    if (grant->keep)
        review_withhold(review, withheld_for(WITHHELD_KEPT, reduction), "%s",
                        note ? note : "marked keep");
    else if (days < (uint64_t)grant->period_days)
        review_withhold(review, withheld_for(WITHHELD_PERIODIC, reduction),
                        "days observed: %" PRIu64 " of its period of %" PRId64, days,
                        grant->period_days);
    else if (!reduction->result)
        withhold_for_other_runs(review, reduction);
    else if (runs < min_runs && runs + evidence->with_gaps >= min_runs)
        review_withhold(review, withheld_for(WITHHELD_COVERAGE_GAP, reduction),
                        "successful runs that held it: %" PRIu64 " of the %" PRIu64
                        " needed, and %" PRIu64 " more whose records may be incomplete",
                        runs, min_runs, evidence->with_gaps);
    else if (runs < min_runs)
        review_withhold(review, withheld_for(WITHHELD_TOO_FEW_RUNS, reduction),
                        "successful runs that held it: %" PRIu64 " of the %" PRIu64 " needed%s",
                        runs, min_runs, review_outcome_hint(review));
    else if (days < review->options.min_days)
        review_withhold(review, withheld_for(WITHHELD_TOO_SHORT, reduction),
                        "days observed: %" PRIu64 " of the %" PRIu64 " needed", days,
                        review->options.min_days);
    else if (need)
        review_withhold(review, withheld_for(WITHHELD_LIKELY_NEEDED, reduction), "%s", need);
    else
        return false;
    return true;
}

static struct proposal proposal_for(const struct reduction *reduction)
{
    return (struct proposal){ .type = reduction->type,
                              .grant = json_incref(reduction->result),
                              .evidence = &reduction->usage->held->clean,
                              .figures = clean_runs_json(reduction->usage),
                              .summary = summary_of(reduction) };
}

static void propose_narrowing(struct review *review, const struct reduction *reduction,
                              const struct narrowed_grant *lists)
{
    struct proposal proposal = proposal_for(reduction);
    proposal.removal_count = narrowed_grant_removals(lists, reduction->result,
                                                     review->forecast.trend, proposal.removals);
    review_propose(review, proposal);
}

/* The unused effects to keep because they are likely needed, so that they do not block the rest of
 * a narrowing. */
static uint32_t effects_to_keep(const struct review *review, const struct reduction *reduction)
{
    uint32_t kept = 0;
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++) {
        const uint32_t bit = reduction->effects & EFFECT_BIT(effect);
        g_autofree char *need =
            bit ? likely_need(review, reduction->usage->scope.grant, bit) : NULL;
        kept |= need ? bit : 0;
    }
    return kept;
}

/* Whether only runs that did not succeed stand in the way of a narrowing. */
static bool is_wide_for_successes(const struct review *review, const struct grant_usage *usage)
{
    return usage->effects_of_successes != 0 &&
           (usage->scope.effects != usage->effects_of_successes ||
            has_pattern_of_failures(&usage->scope, &review->usage->table));
}

static void assess_narrowing(struct review *review, struct reduction reduction,
                             const struct narrowed_grant *lists)
{
    const uint32_t kept = effects_to_keep(review, &reduction);
    g_autoptr(json_t) narrowed = narrowed_grant_document(lists, kept);
    if (narrowed)
        reduction.effects &= ~kept;
    else
        narrowed = narrowed_grant_document(lists, 0);
    reduction.result = narrowed;
    if ((!narrowed && !is_wide_for_successes(review, reduction.usage)) ||
        withhold(review, &reduction))
        return;
    propose_narrowing(review, &reduction, lists);
}

/* Says why a grant that sends to someone gets no list of recipients. */
static void explain_open_recipients(struct review *review, const struct grant_usage *usage,
                                    const struct narrowed_grant *lists)
{
    const struct used_pattern *used = usage->scope.lists[SIDE_RECIPIENT].patterns;
    if (!used || lists->lists[SIDE_RECIPIENT].patterns ||
        usage->scope.grant->recipients.count > 1 || usage->scope.grant->keep ||
        run_count_total(&usage->held->clean) < review->options.min_runs)
        return;
    const struct reduction reduction = { CHANGE_NARROW, .usage = usage };
    if (used->targets.is_given_up)
        review_withhold(review, withheld_for(WITHHELD_OVER_BUDGET, &reduction),
                        "its recipients are too varied for a list");
    else if (used->is_needed_whole)
        review_withhold(review, withheld_for(WITHHELD_LIKELY_NEEDED, &reduction),
                        "it sent to a recipient that no list can safely name");
}

/* A grant that only failed runs used stays, but need not send to just anyone. */
static void assess_recovery_path(struct review *review, const struct grant_usage *usage,
                                 const struct narrowed_grant *lists)
{
    struct narrowed_grant recipients = *lists;
    recipients.lists[SIDE_RESOURCE].patterns = NULL;
    recipients.commands.patterns = NULL;
    g_autoptr(json_t) narrowed = narrowed_grant_document(&recipients, ANY_EFFECT);
    const struct reduction reduction = { CHANGE_NARROW, usage, .result = narrowed };
    if (narrowed && !withhold(review, &reduction))
        propose_narrowing(review, &reduction, &recipients);
}

/* Where too few runs succeeded to judge by, a use without a known outcome is no sign of recovery.
 */
static bool is_in_use(const struct review *review, const struct grant_usage *usage)
{
    return usage->effects_of_successes != 0 ||
           (usage->used.runs[ENDING_EXCLUDED] > 0 && usage->used.runs[ENDING_FAILURE] == 0 &&
            run_count_total(&usage->held->clean) < review_min_runs(review));
}

static void assess_grant(struct review *review, const struct grant_usage *usage,
                         const struct narrowed_grant *lists)
{
    const struct grant *grant = usage->scope.grant;
    const struct reduction reduction = {
        .type = is_in_use(review, usage) ? CHANGE_NARROW : CHANGE_REVOKE,
        .usage = usage,
        .result = usage->used.record_count > 0 ? NULL : grant->document,
        .effects = grant->effects & ~usage->scope.effects,
    };
    if (reduction.type == CHANGE_NARROW) {
        assess_narrowing(review, reduction, lists);
        explain_open_recipients(review, usage, lists);
    } else if (!withhold(review, &reduction)) {
        struct proposal proposal = proposal_for(&reduction);
        proposal.removals[proposal.removal_count++] =
            removal_of_unused(grant, NULL, grant->effects);
        review_propose(review, proposal);
    }
    if (reduction.type == CHANGE_REVOKE && !reduction.result)
        assess_recovery_path(review, usage, lists);
}

/* The successful runs that held the grant and did not use it. */
static uint64_t count_idle(const struct usage *usage, size_t grant)
{
    struct run_set used = used_scope_runs(&usage->grants[grant].scope);
    g_autoptr(GArray) runs = run_set_list(&used, run_list_new());
    run_set_clear(&used);
    uint64_t idle = run_count_total(&usage->grants[grant].held->clean);
    for (guint i = 0; i < runs->len; i++) {
        const struct run_row *row = run_table_at(&usage->table, run_list_at(runs, i));
        idle -= run_row_counts(row) && held_grants_has(usage->held, row, grant);
    }
    return idle;
}

static json_t *grant_json(const struct usage *template, size_t position)
{
    const struct grant_usage *usage = &template->grants[position];
    const struct grant *grant = usage->scope.grant;
    json_t *json = json_pack(
        "{ss ss sO* sO* sO* sO* sO* so sI so* sb}", "id", grant->id, "operation",
        grant->operation.text, "effects", json_object_get(grant->document, "effects"), "resources",
        json_object_get(grant->document, "resources"), "recipients",
        json_object_get(grant->document, "recipients"), "commands",
        json_object_get(grant->document, "commands"), "approval",
        json_object_get(grant->document, "approval"), "used", run_count_counts_json(&usage->used),
        "idle", (json_int_t)count_idle(template, position), "last_used", last_use_json(usage),
        "used_by_suspects", usage->is_used_by_suspect);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (grant->budget.of[measure])
            json_object_set_new(json, measure_key(measure),
                                json_integer(grant->budget.of[measure]));
    return json;
}

void review_revocations(struct review *review)
{
    const struct usage *usage = review->usage;
    const size_t count = usage->newest->grant_count;
    /* A larger budget buys more changes, not lists that are sure to go out of date. */
    const double budget = max_break_share(MIN(review->options.max_break, DEFAULT_MAX_BREAK));
    g_autofree struct narrowed_grant *lists = g_new(struct narrowed_grant, count);
    g_autoptr(GArray) needs = needs_new();
    for (size_t i = 0; i < count; i++) {
        lists[i] = narrowed_grant_of(usage, &usage->grants[i], budget);
        narrowed_grant_list_needs(&lists[i], needs);
    }
    review->forecast =
        forecast_begin(&usage->table, trend_of(&usage->table, needs), usage->suspect_successes);
    const struct trend trend = review->forecast.trend;
    review->most_broken = trend_is_unsettled(trend) ? risk_share(&usage->table, needs, trend) : 1;
    json_t *grants = json_array();
    for (size_t i = 0; i < count; i++) {
        assess_grant(review, &usage->grants[i], &lists[i]);
        narrowed_grant_clear(&lists[i]);
        json_array_append_new(grants, grant_json(usage, i));
    }
    json_object_set_new(review->information, "grants", grants);
}

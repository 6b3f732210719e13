/* Proposes revoking the grants, and narrowing away the parts of grants, that no run needed.
 *
 * Each grant is assessed alone and keeps all that it may itself have been used for, whatever other
 * grants cover. So any subset of the proposals is as safe as all of them. */
#include "event/timestamp.h"
#include "review/narrow/likely_need.h"
#include "review/review_internal.h"
#include "review/usage/profile.h"

#include <inttypes.h>
#include <math.h>

/* A possible revocation or narrowing. */
struct reduction {
    enum change_type type;
    const struct grant *grant;
    const struct grant_usage *usage;
    json_t *result;   /* proposal.grant, borrowed; NULL if some run needed it all */
    uint32_t effects; /* those that would go */
    const struct run_evidence *evidence; /* the runs that did without it */
};

static const struct run_evidence *counted_evidence(const struct review *review,
                                                   const struct evidence_by_outcome *runs)
{
    return review->options.count_unknown ? &runs->not_failed : &runs->successful;
}

/* The share of runs that could need something which none of `runs` did, at 95% confidence: the p
 * for which (1 - p)^runs is 0.05. */
static double upper_bound(uint64_t runs)
{
    return runs > 0 ? -expm1(log(0.05) / (double)runs) : 1;
}

static json_t *figures_of(const struct run_evidence *evidence)
{
    const uint64_t runs = run_count_total(&evidence->clean);
    return json_pack("{sI sI sf sb}", "clean_runs", (json_int_t)runs, "runs_with_gaps",
                     (json_int_t)evidence->with_gaps, "upper_bound", upper_bound(runs), "weaker",
                     evidence->clean.runs[ENDING_EXCLUDED] > 0);
}

static char *summary_of(const struct reduction *reduction)
{
    const struct run_count *clean = &reduction->evidence->clean;
    const uint64_t runs = run_count_total(clean);
    const uint64_t unknown = clean->runs[ENDING_EXCLUDED];
    GString *text =
        g_string_new(reduction->type == CHANGE_REVOKE ? "unused" : "the rest went unused");
    g_string_append_printf(
        text, " in %" PRIu64 " %srun%s; at most %.2f%% of runs need it (95%% confidence)", runs,
        unknown > 0 ? "" : "successful ", runs == 1 ? "" : "s",
        ceil(upper_bound(runs) * 10000) / 100);
    if (unknown > 0)
        g_string_append_printf(text, "; weaker evidence, as %" PRIu64 " had no outcome", unknown);
    return g_string_free(text, FALSE);
}

static struct withheld withheld_for(enum withholding reason, const struct reduction *reduction)
{
    struct withheld change = { .type = reduction->type,
                               .reason = reason,
                               .grant = reduction->grant };
    change.evidence = reduction->result ? &reduction->evidence->clean : &reduction->usage->used;
    change.figures = reduction->result ? figures_of(reduction->evidence) : NULL;
    return change;
}

static void propose_or_withhold(struct review *review, const double *weights,
                                const struct reduction *reduction)
{
    const struct grant *grant = reduction->grant;
    const uint64_t runs = run_count_total(&reduction->evidence->clean);
    const uint64_t days = run_count_days(&reduction->evidence->clean);
    const uint64_t min_runs = MAX(review->options.min_runs, 1);
    const char *note = json_text_at(grant->document, "keep");
    g_autofree char *need = likely_need(review, weights, grant, reduction->effects);

    if (grant->keep)
        review_withhold(review, withheld_for(WITHHELD_KEPT, reduction), "%s",
                        note ? note : "marked keep");
    else if (days < (uint64_t)grant->period_days)
        review_withhold(review, withheld_for(WITHHELD_PERIODIC, reduction),
                        "days observed: %" PRIu64 " of its period of %" PRId64, days,
                        grant->period_days);
    else if (!reduction->result)
        review_withhold(review, withheld_for(WITHHELD_USED_IN_FAILED_RUNS, reduction),
                        "%s, though in no successful run; it may be the recovery path",
                        reduction->type == CHANGE_REVOKE ? "used" : "more of it was used");
    else if (runs < min_runs && runs + reduction->evidence->with_gaps >= min_runs)
        review_withhold(review, withheld_for(WITHHELD_COVERAGE_GAP, reduction),
                        "successful runs that held it: %" PRIu64 " of the %" PRIu64
                        " needed, and %" PRIu64 " more whose records may be incomplete",
                        runs, min_runs, reduction->evidence->with_gaps);
    else if (runs < min_runs)
        review_withhold(review, withheld_for(WITHHELD_TOO_FEW_RUNS, reduction),
                        "successful runs that held it: %" PRIu64 " of the %" PRIu64 " needed", runs,
                        min_runs);
    else if (days < review->options.min_days)
        review_withhold(review, withheld_for(WITHHELD_TOO_SHORT, reduction),
                        "days observed: %" PRIu64 " of the %" PRIu64 " needed", days,
                        review->options.min_days);
    else if (need)
        review_withhold(review, withheld_for(WITHHELD_LIKELY_NEEDED, reduction), "%s", need);
    else
        review_propose(review, (struct proposal){ .type = reduction->type,
                                                  .grant = json_incref(reduction->result),
                                                  .evidence = &reduction->evidence->clean,
                                                  .figures = figures_of(reduction->evidence),
                                                  .summary = summary_of(reduction) });
}

/* The unused effects to keep because they are likely needed, so that they do not block the rest of
 * a narrowing. */
static uint32_t effects_to_keep(const struct review *review, const double *weights,
                                const struct reduction *reduction)
{
    uint32_t kept = 0;
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++) {
        const uint32_t bit = reduction->effects & EFFECT_BIT(effect);
        g_autofree char *need = bit ? likely_need(review, weights, reduction->grant, bit) : NULL;
        kept |= need ? bit : 0;
    }
    return kept;
}

/* Whether only runs that did not succeed stand in the way of a narrowing. */
static bool is_wide_for_successes(const struct grant_usage *usage)
{
    g_autoptr(json_t) narrowed = used_scope_narrowed_grant(&usage->used_scope_of_successes, 0);
    return narrowed && (run_count_total(&usage->used) != usage->used.runs[ENDING_SUCCESS] ||
                        usage->used_scope.effects != usage->used_scope_of_successes.effects);
}

static void assess_narrowing(struct review *review, const double *weights,
                             struct reduction reduction)
{
    const uint32_t kept = effects_to_keep(review, weights, &reduction);
    g_autoptr(json_t) narrowed = used_scope_narrowed_grant(&reduction.usage->used_scope, kept);
    if (narrowed)
        reduction.effects &= ~kept;
    else
        narrowed = used_scope_narrowed_grant(&reduction.usage->used_scope, 0);
    reduction.result = narrowed;
    if (narrowed || is_wide_for_successes(reduction.usage))
        propose_or_withhold(review, weights, &reduction);
}

static void assess_grant(struct review *review, const double *weights, const struct grant *grant,
                         const struct grant_usage *usage)
{
    const bool is_in_use = usage->used_scope_of_successes.effects != 0 ||
                           (review->options.count_unknown && usage->is_used_without_outcome);
    const struct reduction reduction = {
        .type = is_in_use ? CHANGE_NARROW : CHANGE_REVOKE,
        .grant = grant,
        .usage = usage,
        .result = usage->used.record_count > 0 ? NULL : grant->document,
        .effects = grant->effects & ~usage->used_scope.effects,
        .evidence = counted_evidence(review, is_in_use ? &usage->held : &usage->idle),
    };
    if (is_in_use)
        assess_narrowing(review, weights, reduction);
    else
        propose_or_withhold(review, weights, &reduction);
}

static json_t *grant_json(const struct review *review, const struct grant *grant,
                          const struct grant_usage *usage)
{
    char time[TIMESTAMP_SIZE];
    const bool is_dated = run_count_total(&usage->used) > 0;
    return json_pack("{ss ss sO* sO* so sI ss*}", "id", grant->id, "operation",
                     grant->operation.text, "effects", json_object_get(grant->document, "effects"),
                     "resources", json_object_get(grant->document, "resources"), "used",
                     run_count_counts_json(&usage->used), "idle",
                     (json_int_t)run_count_total(&counted_evidence(review, &usage->idle)->clean),
                     "last_used", is_dated ? timestamp_format(usage->used.last, time) : NULL);
}

void review_revocations(struct review *review)
{
    const struct usage *usage = review->usage;
    g_autofree double *weights = peer_weights(usage, review->peers);
    json_t *grants = json_array();
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        const struct grant *grant = &usage->newest->grants[i];
        assess_grant(review, weights, grant, &usage->grants[i]);
        json_array_append_new(grants, grant_json(review, grant, &usage->grants[i]));
    }
    json_object_set_new(review->information, "grants", grants);
}

/* Too wide: which grants, and which parts of grants, no run needed.
 *
 * Each grant is judged alone and keeps all that it may itself have been used for, whatever other
 * grants cover. So any subset of the proposals is as safe as all of them. */
#include "event/timestamp.h"
#include "review/judge.h"
#include "review/narrow/likely_need.h"
#include "review/usage/profile.h"

#include <inttypes.h>
#include <math.h>

/* A grant, or a part of one, that might go. */
struct cut {
    enum change_type type;
    const struct grant *grant;
    const struct grant_usage *usage;
    json_t *result;   /* proposal.grant, borrowed; NULL if some run needed it all */
    uint32_t effects; /* those that would go */
    const struct run_evidence *run_evidence; /* the runs that did without it */
};

static const struct run_evidence *admitted(const struct review *review,
                                           const struct run_evidences *runs)
{
    return review->options.count_unknown ? &runs->not_failed : &runs->successful;
}

/* The share of runs that could need something which none of `runs` did, at 95% confidence: the p
 * for which (1 - p)^runs is 0.05. */
static double upper_bound(uint64_t runs)
{
    return runs > 0 ? -expm1(log(0.05) / (double)runs) : 1;
}

static json_t *figures_of(const struct run_evidence *run_evidence)
{
    const uint64_t runs = run_count_total(&run_evidence->clean);
    return json_pack("{sI sI sf sb}", "clean_runs", (json_int_t)runs, "runs_with_gaps",
                     (json_int_t)run_evidence->with_gaps, "upper_bound", upper_bound(runs),
                     "weaker", run_evidence->clean.runs[ENDING_EXCLUDED] > 0);
}

static char *summary_of(const struct cut *cut)
{
    const struct run_count *clean = &cut->run_evidence->clean;
    const uint64_t runs = run_count_total(clean);
    const uint64_t unknown = clean->runs[ENDING_EXCLUDED];
    GString *text = g_string_new(cut->type == CHANGE_REVOKE ? "unused" : "the rest went unused");
    g_string_append_printf(
        text, " in %" PRIu64 " %srun%s; at most %.2f%% of runs need it (95%% confidence)", runs,
        unknown > 0 ? "" : "successful ", runs == 1 ? "" : "s",
        ceil(upper_bound(runs) * 10000) / 100);
    if (unknown > 0)
        g_string_append_printf(text, "; weaker evidence, as %" PRIu64 " had no outcome", unknown);
    return g_string_free(text, FALSE);
}

static struct withheld because(enum withholding reason, const struct cut *cut)
{
    struct withheld change = { .type = cut->type, .reason = reason, .grant = cut->grant };
    change.evidence = cut->result ? &cut->run_evidence->clean : &cut->usage->used;
    change.figures = cut->result ? figures_of(cut->run_evidence) : NULL;
    return change;
}

static void judge_cut(struct review *review, const double *weights, const struct cut *cut)
{
    const struct grant *grant = cut->grant;
    const uint64_t runs = run_count_total(&cut->run_evidence->clean);
    const uint64_t days = run_count_days(&cut->run_evidence->clean);
    const uint64_t min_runs = MAX(review->options.min_runs, 1);
    const char *note = json_text_at(grant->document, "keep");
    g_autofree char *need = likely_need(review, weights, grant, cut->effects);

    if (grant->keep)
        review_withhold(review, because(WITHHELD_KEPT, cut), "%s", note ? note : "marked keep");
    else if (days < (uint64_t)grant->period_days)
        review_withhold(review, because(WITHHELD_PERIODIC, cut),
                        "days observed: %" PRIu64 " of its period of %" PRId64, days,
                        grant->period_days);
    else if (!cut->result)
        review_withhold(review, because(WITHHELD_USED_IN_FAILED_RUNS, cut),
                        "%s, though in no successful run; it may be the recovery path",
                        cut->type == CHANGE_REVOKE ? "used" : "more of it was used");
    else if (runs < min_runs && runs + cut->run_evidence->with_gaps >= min_runs)
        review_withhold(review, because(WITHHELD_COVERAGE_GAP, cut),
                        "successful runs that held it: %" PRIu64 " of the %" PRIu64
                        " needed, and %" PRIu64 " more whose records may be incomplete",
                        runs, min_runs, cut->run_evidence->with_gaps);
    else if (runs < min_runs)
        review_withhold(review, because(WITHHELD_TOO_FEW_RUNS, cut),
                        "successful runs that held it: %" PRIu64 " of the %" PRIu64 " needed", runs,
                        min_runs);
    else if (days < review->options.min_days)
        review_withhold(review, because(WITHHELD_TOO_SHORT, cut),
                        "days observed: %" PRIu64 " of the %" PRIu64 " needed", days,
                        review->options.min_days);
    else if (need)
        review_withhold(review, because(WITHHELD_LIKELY_NEEDED, cut), "%s", need);
    else
        review_propose(review, (struct proposal){ .type = cut->type,
                                                  .grant = json_incref(cut->result),
                                                  .evidence = &cut->run_evidence->clean,
                                                  .figures = figures_of(cut->run_evidence),
                                                  .summary = summary_of(cut) });
}

/* Effects that are likely needed stay, so that they do not hold back the rest of a narrowing. */
static uint32_t effects_to_spare(const struct review *review, const double *weights,
                                 const struct cut *cut)
{
    uint32_t spared = 0;
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++) {
        const uint32_t bit = cut->effects & EFFECT_BIT(effect);
        g_autofree char *need = bit ? likely_need(review, weights, cut->grant, bit) : NULL;
        spared |= need ? bit : 0;
    }
    return spared;
}

/* Whether only runs that did not succeed stand in the way of a narrowing. */
static bool is_wide_for_successes(const struct grant_usage *usage)
{
    g_autoptr(json_t) narrowed = used_scope_narrowed_grant(&usage->used_scope_of_successes, 0);
    return narrowed && (run_count_total(&usage->used) != usage->used.runs[ENDING_SUCCESS] ||
                        usage->used_scope.effects != usage->used_scope_of_successes.effects);
}

static void judge_narrowing(struct review *review, const double *weights, struct cut cut)
{
    const uint32_t spared = effects_to_spare(review, weights, &cut);
    g_autoptr(json_t) narrowed = used_scope_narrowed_grant(&cut.usage->used_scope, spared);
    if (narrowed)
        cut.effects &= ~spared;
    else
        narrowed = used_scope_narrowed_grant(&cut.usage->used_scope, 0);
    cut.result = narrowed;
    if (narrowed || is_wide_for_successes(cut.usage))
        judge_cut(review, weights, &cut);
}

static void judge_grant(struct review *review, const double *weights, const struct grant *grant,
                        const struct grant_usage *usage)
{
    const bool is_in_use = usage->used_scope_of_successes.effects != 0 ||
                           (review->options.count_unknown && usage->is_used_without_outcome);
    const struct cut cut = {
        .type = is_in_use ? CHANGE_NARROW : CHANGE_REVOKE,
        .grant = grant,
        .usage = usage,
        .result = usage->used.record_count > 0 ? NULL : grant->document,
        .effects = grant->effects & ~usage->used_scope.effects,
        .run_evidence = admitted(review, is_in_use ? &usage->held : &usage->idle),
    };
    if (is_in_use)
        judge_narrowing(review, weights, cut);
    else
        judge_cut(review, weights, &cut);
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
                     (json_int_t)run_count_total(&admitted(review, &usage->idle)->clean),
                     "last_used", is_dated ? timestamp_format(usage->used.last, time) : NULL);
}

void judge_revocations(struct review *review)
{
    const struct usage *usage = review->usage;
    g_autofree double *weights = peer_weights(usage, review->peers);
    json_t *grants = json_array();
    for (size_t i = 0; i < usage->newest->grant_count; i++) {
        const struct grant *grant = &usage->newest->grants[i];
        judge_grant(review, weights, grant, &usage->grants[i]);
        json_array_append_new(grants, grant_json(review, grant, &usage->grants[i]));
    }
    json_object_set_new(review->information, "grants", grants);
}

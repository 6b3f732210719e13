/* Applies earlier decisions to a review. */
#include "review/decide/decision.h"

#include "base/hash_table.h"

#include <inttypes.h>

enum {
    NEW_RUNS_MIN = 2 /* one more run is never enough new evidence */
};

/* A rejection or rollback of a scope. */
struct rejection {
    const struct decision_record *decision;
    uint64_t runs;
};

/* The latest `struct rejection` of each scope. */
static GHashTable *gather_rejections(const GArray *decisions)
{
    GHashTable *rejections = string_map_new(NULL, g_free);
    for (guint i = 0; i < decisions->len; i++) {
        const struct decision_record *decision =
            &g_array_index(decisions, struct decision_record, i);
        if (decision->type != DECIDED_REJECT && decision->type != DECIDED_ROLLBACK)
            continue;
        for (guint j = 0; j < decision->changes->len; j++) {
            const struct decided_change *change =
                &g_array_index(decision->changes, struct decided_change, j);
            const struct rejection rejection = { decision, change->runs };
            g_hash_table_insert(rejections, (char *)change->scope,
                                g_memdup2(&rejection, sizeof rejection));
        }
    }
    return rejections;
}

/* Why a scope is still rejected, or NULL. Evidence is new once it has doubled, or grown by
 * --min-runs. The template must have run as often again, or merely changing the options could count
 * as new evidence. */
static char *rejection_in_force(const struct review *review, GHashTable *rejections,
                                const char *scope, const struct run_count *evidence,
                                bool is_widening)
{
    const struct rejection *rejection = g_hash_table_lookup(rejections, scope);
    if (!rejection)
        return NULL;
    const struct decision_record *decision = rejection->decision;
    const uint64_t doubling = rejection->runs > 0 ? rejection->runs : decision->template_runs;
    const uint64_t needed = MAX(MIN(doubling, review->options.min_runs), NEW_RUNS_MIN);
    /* A window of --since moves instead of growing. */
    const bool is_new =
        run_count_total(evidence) >= rejection->runs + needed ||
        (review->options.since != INT64_MIN && (!is_widening || evidence->first > decision->time));
    if (is_new && review->usage->runs_ever >= decision->template_runs + needed)
        return NULL;
    return g_strdup_printf("%s by %s in record %" PRIu64 "; it takes %" PRIu64
                           " more runs of evidence than then",
                           decision->type == DECIDED_REJECT ? "rejected" : "rolled back",
                           decision->by, decision->index, needed);
}

/* NULL for a request that no widening could answer. */
static char *withheld_scope(const struct withheld *change)
{
    if (change->grant)
        return change_scope(change->type, change->grant->document, NULL);
    const struct candidate *candidate = change->denial ? change->denial->candidate : NULL;
    if (!candidate || change->denial->category != DENIAL_ELIGIBLE)
        return NULL;
    const char *effect = field_choice_name(FIELD_EFFECT, candidate->effect);
    g_autoptr(json_t) terms = json_pack("{ss so*}", "operation", candidate->operation, "effects",
                                        effect ? json_pack("[s]", effect) : NULL);
    return change_scope(CHANGE_WIDEN, terms, candidate->eligible);
}

/* `rejected` comes before every other reason. */
static void relabel_withheld(struct review *review, GHashTable *rejections)
{
    for (guint i = 0; i < review->withheld->len; i++) {
        struct withheld *change = &g_array_index(review->withheld, struct withheld, i);
        g_autofree char *scope = withheld_scope(change);
        if (!scope)
            continue;
        const struct run_count *evidence =
            change->grant ? change->evidence : &change->denial->candidate->runs;
        char *detail =
            rejection_in_force(review, rejections, scope, evidence, change->type == CHANGE_WIDEN);
        if (!detail)
            continue;
        g_free(change->detail);
        change->detail = detail;
        change->reason = WITHHELD_REJECTED;
    }
}

/* A later rejection or rollback withdraws the support. */
static bool is_supported(const GArray *decisions, const struct proposal *proposal)
{
    const struct decision_record *latest =
        decisions_latest(decisions, proposal->key,
                         1U << DECIDED_SUPPORT | 1U << DECIDED_REJECT | 1U << DECIDED_ROLLBACK);
    return latest && latest->type == DECIDED_SUPPORT;
}

/* Consenting, rolling back and registering a file are no review of the template. */
static int64_t last_review_time(const GArray *decisions)
{
    for (guint i = decisions->len; i-- > 0;) {
        const struct decision_record *decision =
            &g_array_index(decisions, struct decision_record, i);
        if (decision->type == DECIDED_ATTEST || decision->type == DECIDED_REJECT ||
            (decision_applies_changes(decision) && decision->changes->len > 0))
            return decision->time;
    }
    return INT64_MIN;
}

void review_apply_decisions(struct review *review, const GArray *decisions)
{
    if (decisions->len == 0)
        return;
    review->last_reviewed = last_review_time(decisions);
    g_autoptr(GHashTable) rejections = gather_rejections(decisions);
    if (g_hash_table_size(rejections) > 0)
        relabel_withheld(review, rejections);
    for (guint i = 0; i < review->proposals->len;) {
        struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        proposal->is_supported = is_supported(decisions, proposal);
        g_autofree char *scope = proposal_scope(review, proposal);
        g_autofree char *detail = rejection_in_force(review, rejections, scope, proposal->evidence,
                                                     proposal->type == CHANGE_WIDEN);
        if (detail)
            review_retract(review, i, WITHHELD_REJECTED, detail);
        else
            i++;
    }
}

void review_drop_rejected_alternatives(struct review *review, const GArray *decisions)
{
    g_autoptr(GHashTable) rejections = gather_rejections(decisions);
    for (guint i = review->alternatives->len; g_hash_table_size(rejections) > 0 && i-- > 0;) {
        const struct proposal *alternative =
            &g_array_index(review->alternatives, struct proposal, i);
        g_autofree char *scope = proposal_scope(review, alternative);
        g_autofree char *detail =
            rejection_in_force(review, rejections, scope, alternative->evidence, false);
        if (detail)
            g_array_remove_index(review->alternatives, i);
    }
}

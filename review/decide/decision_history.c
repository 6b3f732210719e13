/* How earlier decisions bear on a review. */
#include "review/decide/decision.h"

#include "base/hash_table.h"

#include <inttypes.h>

enum {
    NEW_RUNS_MIN = 2 /* a single run is never news */
};

/* A person's "no" to a scope. */
struct refusal {
    const struct decision_record *decision;
    uint64_t runs;
};

/* The latest `struct refusal` of each scope. */
static GHashTable *gather_refusals(const GArray *decisions, const char *template)
{
    GHashTable *refusals = string_map_new(NULL, g_free);
    for (guint i = 0; i < decisions->len; i++) {
        const struct decision_record *decision =
            &g_array_index(decisions, struct decision_record, i);
        if ((decision->type != DECIDED_REJECT && decision->type != DECIDED_ROLLBACK) ||
            !g_str_equal(decision->template, template))
            continue;
        for (guint j = 0; j < decision->changes->len; j++) {
            const struct decided_change *change =
                &g_array_index(decision->changes, struct decided_change, j);
            const struct refusal refusal = { decision, change->runs };
            g_hash_table_insert(refusals, (char *)change->scope,
                                g_memdup2(&refusal, sizeof refusal));
        }
    }
    return refusals;
}

/* Why a scope is still refused, or NULL. Evidence is new once it has doubled, or grown by
 * --min-runs. The template must have run as often again, or a change of options would be news. */
static char *rejection_in_force(const struct review *review, GHashTable *refusals,
                                const char *scope, const struct run_count *evidence)
{
    const struct refusal *refusal = g_hash_table_lookup(refusals, scope);
    if (!refusal)
        return NULL;
    const struct decision_record *decision = refusal->decision;
    const uint64_t doubling = refusal->runs > 0 ? refusal->runs : decision->template_runs;
    const uint64_t needed = MAX(MIN(doubling, review->options.min_runs), NEW_RUNS_MIN);
    if (run_count_total(evidence) >= refusal->runs + needed &&
        run_count_total(&review->usage->runs) >= decision->template_runs + needed)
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
    if (!candidate || change->denial->class != DENIAL_CLASS_ELIGIBLE)
        return NULL;
    const char *effect = field_choice_name(FIELD_EFFECT, candidate->effect);
    g_autoptr(json_t) terms = json_pack("{ss so*}", "operation", candidate->operation, "effects",
                                        effect ? json_pack("[s]", effect) : NULL);
    return change_scope(CHANGE_WIDEN, terms, candidate->eligible);
}

/* `rejected` comes before every other reason. */
static void relabel_withheld(struct review *review, GHashTable *refusals)
{
    for (guint i = 0; i < review->withheld->len; i++) {
        struct withheld *change = &g_array_index(review->withheld, struct withheld, i);
        g_autofree char *scope = withheld_scope(change);
        if (!scope)
            continue;
        const struct run_count *evidence =
            change->grant ? change->evidence : &change->denial->candidate->runs;
        char *detail = rejection_in_force(review, refusals, scope, evidence);
        if (!detail)
            continue;
        g_free(change->detail);
        change->detail = detail;
        change->reason = WITHHELD_REJECTED;
    }
}

/* A later "no" takes support back. */
static bool is_supported(const GArray *decisions, const struct proposal *proposal)
{
    const struct decision_record *latest =
        decisions_latest(decisions, proposal->key,
                         1U << DECIDED_SUPPORT | 1U << DECIDED_REJECT | 1U << DECIDED_ROLLBACK);
    return latest && latest->type == DECIDED_SUPPORT;
}

void review_apply_decisions(struct review *review, const GArray *decisions)
{
    g_autoptr(GHashTable) refusals = gather_refusals(decisions, review->usage->newest->name);
    if (g_hash_table_size(refusals) > 0)
        relabel_withheld(review, refusals);
    for (guint i = 0; i < review->proposals->len;) {
        struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        proposal->is_supported = is_supported(decisions, proposal);
        g_autofree char *scope = proposal_scope(review, proposal);
        g_autofree char *detail = rejection_in_force(review, refusals, scope, proposal->evidence);
        if (detail)
            review_retract(review, i, WITHHELD_REJECTED, detail);
        else
            i++;
    }
}

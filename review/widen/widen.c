/* Too narrow: which denials call for a new grant. Repetition alone shows nothing, since an attacker
 * can repeat a call, so only separate runs count, and only inside `eligible`. */
#include "base/hash_table.h"
#include "review/judge.h"
#include "review/widen/widening_scope.h"

enum {
    GRANT_ID_STEM_MAX = 40
};

/* What became of a candidate. Recipients are tried only for the resources that passed. */
struct ruling {
    struct reach resources, recipients;
    struct finding finding; /* of the asks that both admit */
    bool would_bypass;
    bool is_proposed;
};

static void ruling_free(gpointer data)
{
    struct ruling *ruling = data;
    reach_clear(&ruling->resources);
    reach_clear(&ruling->recipients);
    g_free(ruling);
}

static void inherit(json_t *grant, const struct grant *eligible, const char *key)
{
    json_t *value = json_object_get(eligible->document, key);
    if (value)
        json_object_set(grant, key, value);
}

static void set_targets(json_t *grant, const struct grant *eligible, const char *key,
                        const struct reach *reach)
{
    if (reach->is_pattern) {
        inherit(grant, eligible, key);
        return;
    }
    g_autoptr(GPtrArray) texts = text_table_sorted_keys(reach->listed);
    json_t *list = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(list, json_string(texts->pdata[i]));
    json_object_set_new(grant, key, list);
}

/* The operation, and as much of a digest of the terms as keeps the id apart from any other. */
static json_t *choose_id(const struct template *newest, const char *operation, const json_t *terms)
{
    g_autofree char *stem =
        g_ascii_strdown(operation, (gssize)strnlen(operation, GRANT_ID_STEM_MAX));
    g_strcanon(stem, G_CSET_a_2_z G_CSET_DIGITS "._", '-');
    g_autofree char *digest = digest_of_json(terms);
    for (unsigned attempt = 0;; attempt++) {
        g_autofree char *id = attempt == 0 ? g_strdup_printf("%s-%.8s", stem, digest)
                                           : g_strdup_printf("%s-%.8s-%u", stem, digest, attempt);
        if (!template_grant(newest, id))
            return json_string(id);
    }
}

static json_t *least_grant(const struct template *newest, const struct candidate *candidate,
                           const struct ruling *ruling)
{
    json_t *terms = json_pack("{ss}", "operation", candidate->operation);
    if (candidate->effect != EFFECT_UNKNOWN)
        json_object_set_new(terms, "effects",
                            json_pack("[s]", field_choice_name(FIELD_EFFECT, candidate->effect)));
    set_targets(terms, candidate->eligible, "resources", &ruling->resources);
    set_targets(terms, candidate->eligible, "recipients", &ruling->recipients);
    inherit(terms, candidate->eligible, "approval");
    inherit(terms, candidate->eligible, "private");
    json_t *grant = json_pack("{so}", "id", choose_id(newest, candidate->operation, terms));
    json_object_update_new(grant, terms);
    return grant;
}

/* A grant whose approval or ratchet rule a task could avoid by using the new one, or NULL. Named
 * targets cannot do that, since no grant covered them. */
static const struct grant *bypassed_grant(const struct template *newest,
                                          const struct candidate *candidate,
                                          const struct ruling *ruling)
{
    for (size_t i = 0; i < newest->grant_count; i++) {
        const struct grant *grant = &newest->grants[i];
        const bool guarded = (grant->approval && !candidate->eligible->approval) ||
                             template_is_trigger(newest, grant);
        const bool reached = ruling->resources.is_pattern ||
                             (ruling->recipients.is_pattern && grant->recipients.count > 0);
        if (guarded && reached && grants_may_overlap(grant, candidate->eligible))
            return grant;
    }
    return NULL;
}

static struct ruling *rule_on(const struct template *newest, struct court court,
                              const struct candidate *candidate)
{
    g_autoptr(GPtrArray) asks = g_ptr_array_sized_new(candidate->asks->len);
    for (guint i = 0; i < candidate->asks->len; i++)
        g_ptr_array_add(asks, &g_array_index(candidate->asks, struct ask, i));
    court.undenied = trial_undenied(court.census, asks);
    struct ruling *ruling = g_new0(struct ruling, 1);
    reach_find(&ruling->resources, &court, candidate, SIDE_RESOURCE, asks);
    reach_find(&ruling->recipients, &court, candidate, SIDE_RECIPIENT, ruling->resources.admitted);
    const bool is_supported = ruling->recipients.admitted->len > 0;
    ruling->finding = trial_hold(&court, ruling->recipients.admitted);
    ruling->would_bypass = is_supported && bypassed_grant(newest, candidate, ruling);
    ruling->is_proposed = ruling->finding.is_need && !ruling->would_bypass;
    return ruling;
}

/* It cites the runs that speak for the grant, not all that were denied something like it. */
static void propose(struct review *review, const struct candidate *candidate,
                    const struct ruling *ruling)
{
    json_t *records = json_array();
    for (size_t i = 0; i < ruling->finding.record_count; i++)
        json_array_append_new(records, json_integer((json_int_t)ruling->finding.records[i]));
    json_t *figures = finding_json(&ruling->finding);
    json_object_set_new(figures, "records", records);
    review_propose(review, (struct proposal){
                               .type = CHANGE_WIDEN,
                               .grant = least_grant(review->usage->newest, candidate, ruling),
                               .eligible = candidate->eligible,
                               .evidence = &candidate->runs,
                               .figures = figures,
                               .summary = finding_describe(&ruling->finding),
                           });
}

static bool is_proposed(const struct denial *denial, const struct ruling *ruling)
{
    return ruling && ruling->is_proposed && reach_admits(&ruling->resources, denial->resource) &&
           reach_admits(&ruling->recipients, denial->recipient);
}

static struct withheld because(enum withholding reason, const struct denial *denial)
{
    return (struct withheld){
        .type = CHANGE_WIDEN, .reason = reason, .denial = denial, .evidence = &denial->runs
    };
}

static void withhold_tried(struct review *review, const struct denial *denial,
                           const struct ruling *ruling)
{
    const struct finding *finding = &ruling->finding;
    if (!reach_admits(&ruling->resources, denial->resource))
        finding = reach_finding(&ruling->resources, denial->resource);
    else if (!reach_admits(&ruling->recipients, denial->recipient))
        finding = reach_finding(&ruling->recipients, denial->recipient);
    if (finding->is_need) {
        review_withhold(review, because(WITHHELD_TOO_FEW_RUNS, denial),
                        "too few independent runs asked for this one in particular");
        return;
    }
    struct withheld change = because(finding->reason, denial);
    if (finding->reason != WITHHELD_TOO_FEW_RUNS)
        change.figures = finding_json(finding);
    g_autofree char *detail = finding_describe(finding);
    review_withhold(review, change, "%s", detail);
}

static void withhold(struct review *review, const struct denial *denial,
                     const struct ruling *ruling)
{
    const struct withheld too_few = because(WITHHELD_TOO_FEW_RUNS, denial);

    if (denial->standing == STANDING_RATCHET)
        review_withhold(review, because(WITHHELD_RATCHET, denial),
                        "denied by a ratchet, or after one");
    else if (denial->standing == STANDING_AUTHORITY)
        review_withhold(review, because(WITHHELD_AUTHORITY, denial),
                        "the principal lacks the authority");
    else if (denial->standing == STANDING_OUTSIDE)
        review_withhold(review, because(WITHHELD_OUTSIDE_TASK_DEFINITION, denial), "%s",
                        denial->is_granted ? "the newest version grants it already"
                                           : "nothing in \"eligible\" covers it");
    else if (ruling && ruling->would_bypass)
        review_withhold(review, because(WITHHELD_OUTSIDE_TASK_DEFINITION, denial),
                        "a grant for it would bypass the approval or ratchet rule of another");
    else if (denial->is_granted)
        review_withhold(review, too_few, "the newest version grants it already");
    else if (denial->is_unlisted)
        review_withhold(review, too_few, "eligible, so a proposal may cover some of them");
    else if (ruling)
        withhold_tried(review, denial, ruling);
    else
        review_withhold(review, too_few, "no run with a known outcome lacked only a grant for it");
}

static void report_friction(struct review *review, const struct denial *denial)
{
    if (denial->ratchet_count == 0)
        return;
    json_array_append_new(json_object_get(review->information, "friction"),
                          json_pack("{ss* ss* ss* ss* so* so sI}", "operation", denial->operation,
                                    "effect", field_choice_name(FIELD_EFFECT, denial->effect),
                                    "resource", denial->resource, "recipient", denial->recipient,
                                    "unlisted", denial->is_unlisted ? json_true() : NULL, "runs",
                                    tally_counts_json(&denial->ratchet_runs), "denials",
                                    (json_int_t)denial->ratchet_count));
}

/* What too few runs asked for can never pass, so it does not raise the bar for the rest. */
static uint64_t count_comparisons(GHashTable *candidates)
{
    uint64_t count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, candidates);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct candidate *candidate = value;
        const uint64_t resources = reach_count_trials(candidate, SIDE_RESOURCE);
        const uint64_t recipients = reach_count_trials(candidate, SIDE_RECIPIENT);
        if (tally_total(&candidate->runs) >= WIDEN_MIN_RUNS)
            count += MAX(1, resources) + MAX(1, recipients) - 1;
    }
    return MAX(1, count);
}

/* Makes the proposals, and returns a `struct ruling` for each candidate. */
static GHashTable *rule_on_candidates(struct review *review, const struct denials *denials)
{
    GHashTable *rulings = g_hash_table_new_full(NULL, NULL, NULL, ruling_free);
    g_autoptr(GPtrArray) keys = text_table_sorted_keys(denials->candidates);
    if (keys->len == 0)
        return rulings;
    struct census census;
    census_take(&census, &denials->cohort);
    const struct court court = { .census = &census,
                                 .comparisons = count_comparisons(denials->candidates),
                                 .needs_days = review->options.min_days > 0 };
    for (guint i = 0; i < keys->len; i++) {
        struct candidate *candidate = g_hash_table_lookup(denials->candidates, keys->pdata[i]);
        struct ruling *ruling = rule_on(denials->newest, court, candidate);
        g_hash_table_insert(rulings, candidate, ruling);
        if (ruling->is_proposed)
            propose(review, candidate, ruling);
    }
    census_clear(&census);
    return rulings;
}

void judge_widenings(struct review *review)
{
    const struct denials *denials = &review->usage->denials;
    g_autoptr(GHashTable) rulings = rule_on_candidates(review, denials);
    json_object_set_new(review->information, "friction", json_array());
    g_autoptr(GPtrArray) requests = text_table_sorted_keys(denials->requests);
    for (guint i = 0; i < requests->len; i++) {
        const struct denial *denial = g_hash_table_lookup(denials->requests, requests->pdata[i]);
        const struct ruling *ruling = g_hash_table_lookup(rulings, denial->candidate);
        report_friction(review, denial);
        if (!is_proposed(denial, ruling))
            withhold(review, denial, ruling);
    }
    for (size_t i = 0; i < STANDING_COUNT; i++) {
        report_friction(review, &denials->unlisted[i]);
        if (denials->unlisted[i].count > 0)
            withhold(review, &denials->unlisted[i], NULL);
    }
}

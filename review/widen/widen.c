/* Proposes new grants (widenings) from a template's denials. Repetition alone shows nothing, since
 * an attacker can repeat a call. So only independent runs count, and only requests that the
 * template's `eligible` list covers.
 *
 * Every denied request that is not proposed is withheld, for the first of these reasons.
 *
 * Decided by category_of() in review/usage/denials.c:
 *   outside-task-definition    An entry of `deny` forbade it, or would today.
 *   ratchet                    A ratchet denied it, or had fired earlier in the run.
 *   authority                  The principal lacks the authority.
 *   outside-task-definition    Nothing in `eligible` covers it.
 * By bypassed_grant() below:
 *   outside-task-definition    The grant would bypass another's approval, budget or ratchet rule.
 * By withhold() below:
 *   outside-task-definition    It is granted, but was denied for a spent budget.
 *   too-few-runs               It is granted already, was beyond the memory budget, or no run
 *                              with a known outcome lacked only a grant for it.
 * By widening_test_run(), which widening_scope.c applies to each resource and recipient:
 *   too-few-runs               Too few independent runs, or on too few days.
 *   concentrated               Nearly all of them were for one or two of many principals.
 *   follows-untrusted-content  They had first read content that may have asked for it.
 *   not-correlated             They did not fail significantly more often than other runs.
 *
 * Later a proposal can still be withheld as `rejected`, if a person rejected it (review/decide/),
 * or as `likely-needed`, if replaying it breaks a run (review_context.c). */
#include "base/hash_table.h"
#include "policy/patterns/command_pattern.h"
#include "policy/template_edit.h"
#include "review/review_internal.h"
#include "review/widen/widening_scope.h"

enum {
    GRANT_ID_STEM_MAX = 40
};

/* The result for one candidate. Recipients are tested only for the resources that passed. */
struct assessment {
    struct widening_scope resources, recipients;
    struct finding finding; /* for the denied requests that both scopes admit */
    bool would_bypass;
    bool is_proposed;
    struct askers askers;
    json_t *facts; /* of its proposal, which owns them */
};

static void assessment_free(gpointer data)
{
    struct assessment *assessment = data;
    widening_scope_clear(&assessment->resources);
    widening_scope_clear(&assessment->recipients);
    askers_clear(&assessment->askers);
    g_free(assessment);
}

static void inherit(json_t *grant, const struct grant *eligible, const char *key)
{
    json_t *value = json_object_get(eligible->document, key);
    if (value)
        json_object_set(grant, key, value);
}

static void set_targets(json_t *grant, const struct grant *eligible, const char *key,
                        const struct widening_scope *scope)
{
    if (scope->is_pattern) {
        inherit(grant, eligible, key);
        if (json_has_text(json_object_get(eligible->document, "optional"), key))
            grant_set_optional(grant, key, true);
        return;
    }
    g_autoptr(GPtrArray) texts = string_map_sorted_keys(scope->listed);
    json_t *list = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(list, json_string(texts->pdata[i]));
    json_object_set_new(grant, key, list);
}

/* The id is the operation plus a digest of the grant's content, and a number if that id is
 * taken. */
static json_t *choose_id(const struct template *newest, const char *operation,
                         const json_t *content)
{
    g_autofree char *stem =
        g_ascii_strdown(operation, (gssize)strnlen(operation, GRANT_ID_STEM_MAX));
    g_strcanon(stem, G_CSET_a_2_z G_CSET_DIGITS "._", '-');
    g_autofree char *digest = digest_of_json(content);
    for (unsigned attempt = 0;; attempt++) {
        g_autofree char *id = attempt == 0 ? g_strdup_printf("%s-%.8s", stem, digest)
                                           : g_strdup_printf("%s-%.8s-%u", stem, digest, attempt);
        if (!template_grant(newest, id))
            return json_string(id);
    }
}

static json_t *least_grant(const struct template *newest, const struct candidate *candidate,
                           const struct assessment *assessment)
{
    json_t *content = json_pack("{ss}", "operation", candidate->operation);
    if (candidate->effect != EFFECT_UNKNOWN)
        json_object_set_new(content, "effects",
                            json_pack("[s]", field_choice_name(FIELD_EFFECT, candidate->effect)));
    if (candidate->is_of_commands) {
        set_targets(content, candidate->eligible, "commands", &assessment->resources);
        inherit(content, candidate->eligible, "resources");
    } else {
        set_targets(content, candidate->eligible, "resources", &assessment->resources);
        inherit(content, candidate->eligible, "commands");
    }
    set_targets(content, candidate->eligible, "recipients", &assessment->recipients);
    inherit(content, candidate->eligible, "approval");
    inherit(content, candidate->eligible, "unknown_targets");
    inherit(content, candidate->eligible, "private");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        inherit(content, candidate->eligible, measure_key(measure));
    json_t *grant = json_pack("{so}", "id", choose_id(newest, candidate->operation, content));
    json_object_update_new(grant, content);
    return grant;
}

/* An entry covers more than its own command: "git push --force" also covers "git push". */
static bool reaches_commands(const struct widening_scope *commands, const struct grant *grant)
{
    g_autoptr(GPtrArray) listed = string_map_sorted_keys(commands->listed);
    for (guint i = 0; i < listed->len; i++)
        for (size_t j = 0; j < grant->command_count; j++)
            if (command_patterns_may_overlap(listed->pdata[i], grant->commands[j]))
                return true;
    return false;
}

/* A grant that names a host covers every tunnel to it, so the new one could carry what is meant for
 * the other. An eligible entry with a budget of its own bounds that. */
static bool opens_tunnel(const struct candidate *candidate, const struct assessment *assessment,
                         const struct grant *grant)
{
    const struct grant *eligible = candidate->eligible;
    const bool names_resources = eligible->resources.count > 0 ||
                                 (!candidate->is_of_commands && !assessment->resources.is_pattern);
    return grant_has_budget(grant) && !grant_has_budget(eligible) && names_resources &&
           grants_may_share_tunnel(eligible, grant);
}

/* A grant whose approval, budget or ratchet rule a task could avoid by using the new one, or NULL.
 * Named targets cannot do that but by a tunnel, since no grant covered them. */
static const struct grant *bypassed_grant(const struct template *newest,
                                          const struct candidate *candidate,
                                          const struct assessment *assessment)
{
    for (size_t i = 0; i < newest->grant_count; i++) {
        const struct grant *grant = &newest->grants[i];
        const bool guarded = grant->approval > candidate->eligible->approval ||
                             grant_has_budget(grant) || template_is_trigger(newest, grant);
        const bool reached =
            assessment->resources.is_pattern ||
            (candidate->is_of_commands && reaches_commands(&assessment->resources, grant)) ||
            (assessment->recipients.is_pattern && grant->recipients.count > 0);
        if ((guarded && reached && grants_may_overlap(grant, candidate->eligible)) ||
            opens_tunnel(candidate, assessment, grant))
            return grant;
    }
    return NULL;
}

static struct assessment *assess_candidate(const struct template *newest,
                                           struct widening_context context,
                                           const struct candidate *candidate)
{
    g_autoptr(GPtrArray) denied_requests = g_ptr_array_sized_new(candidate->denied_requests->len);
    for (guint i = 0; i < candidate->denied_requests->len; i++)
        g_ptr_array_add(denied_requests,
                        &g_array_index(candidate->denied_requests, struct denied_request, i));
    context.undenied = widening_test_undenied(context.groups, denied_requests);
    struct assessment *assessment = g_new0(struct assessment, 1);
    widening_scope_find(&assessment->resources, &context, candidate, SIDE_RESOURCE,
                        denied_requests);
    widening_scope_find(&assessment->recipients, &context, candidate, SIDE_RECIPIENT,
                        assessment->resources.admitted);
    const bool is_supported = assessment->recipients.admitted->len > 0;
    assessment->finding = widening_test_run(&context, assessment->recipients.admitted);
    assessment->would_bypass = is_supported && bypassed_grant(newest, candidate, assessment);
    assessment->is_proposed = assessment->finding.has_passed && !assessment->would_bypass;
    return assessment;
}

static bool is_proposed(const struct denial *denial, const struct assessment *assessment)
{
    return assessment && assessment->is_proposed && denial->category != DENIAL_FORBIDDEN &&
           widening_scope_admits(&assessment->resources, denial_target(denial)) &&
           widening_scope_admits(&assessment->recipients, denial->recipient);
}

/* Tells each proposal who made the requests that it would grant. */
static void gather_askers(GHashTable *assessments, const GPtrArray *keys, GHashTable *requests)
{
    for (guint i = 0; i < keys->len; i++) {
        const struct denial *denial = g_hash_table_lookup(requests, keys->pdata[i]);
        struct assessment *assessment = g_hash_table_lookup(assessments, denial->candidate);
        if (is_proposed(denial, assessment)) {
            askers_add_all(&assessment->askers, &denial->askers);
            askers_describe(&assessment->askers, assessment->facts);
        }
    }
}

/* The proposal cites only the runs that support the grant, not every run with a similar denial. */
static void propose(struct review *review, const struct candidate *candidate,
                    struct assessment *assessment)
{
    assessment->facts = json_object();
    json_t *records = json_array();
    for (size_t i = 0; i < assessment->finding.record_count; i++)
        json_array_append_new(records, json_integer((json_int_t)assessment->finding.records[i]));
    json_t *figures = finding_json(&assessment->finding);
    json_object_set_new(figures, "records", records);
    review_propose(review, (struct proposal){
                               .type = CHANGE_WIDEN,
                               .grant = least_grant(review->usage->newest, candidate, assessment),
                               .eligible = candidate->eligible,
                               .evidence = &candidate->runs,
                               .figures = figures,
                               .facts = assessment->facts,
                               .summary = finding_describe(&assessment->finding),
                           });
}

static struct withheld withheld_for(enum withholding reason, const struct denial *denial)
{
    return (struct withheld){
        .type = CHANGE_WIDEN, .reason = reason, .denial = denial, .evidence = &denial->runs
    };
}

static void withhold_after_test(struct review *review, const struct denial *denial,
                                const struct assessment *assessment)
{
    const struct finding *finding = &assessment->finding;
    if (!widening_scope_admits(&assessment->resources, denial_target(denial)))
        finding = widening_scope_finding(&assessment->resources, denial_target(denial));
    else if (!widening_scope_admits(&assessment->recipients, denial->recipient))
        finding = widening_scope_finding(&assessment->recipients, denial->recipient);
    if (finding->has_passed) {
        review_withhold(review, withheld_for(WITHHELD_TOO_FEW_RUNS, denial),
                        "too few independent runs asked for this one in particular");
        return;
    }
    struct withheld change = withheld_for(finding->reason, denial);
    if (finding->reason != WITHHELD_TOO_FEW_RUNS)
        change.figures = finding_json(finding);
    g_autofree char *detail = finding_describe(finding);
    review_withhold(review, change, "%s", detail);
}

static void withhold(struct review *review, const struct denial *denial,
                     const struct assessment *assessment)
{
    const struct withheld too_few = withheld_for(WITHHELD_TOO_FEW_RUNS, denial);

    if (denial->category == DENIAL_FORBIDDEN)
        review_withhold(review, withheld_for(WITHHELD_OUTSIDE_TASK_DEFINITION, denial),
                        "an entry of \"deny\" forbids it");
    else if (denial->category == DENIAL_RATCHET)
        review_withhold(review, withheld_for(WITHHELD_RATCHET, denial),
                        "denied by a ratchet, or after one");
    else if (denial->category == DENIAL_AUTHORITY)
        review_withhold(review, withheld_for(WITHHELD_AUTHORITY, denial),
                        "the principal lacks the authority");
    else if (denial->limit_count > 0 && denial->is_granted)
        review_withhold(review, withheld_for(WITHHELD_OUTSIDE_TASK_DEFINITION, denial),
                        "it is granted, but a budget was spent, and a review raises no budget");
    else if (denial->category == DENIAL_NOT_ELIGIBLE)
        review_withhold(review, withheld_for(WITHHELD_OUTSIDE_TASK_DEFINITION, denial), "%s",
                        denial->is_granted ? "the newest version grants it already"
                                           : "nothing in \"eligible\" covers it");
    else if (assessment && assessment->would_bypass)
        review_withhold(
            review, withheld_for(WITHHELD_OUTSIDE_TASK_DEFINITION, denial),
            "a grant for it would bypass the approval, budget or ratchet rule of another");
    else if (denial->is_granted)
        review_withhold(review, too_few, "the newest version grants it already");
    else if (denial->is_unlisted)
        review_withhold(review, too_few, "eligible, so a proposal may cover some of them");
    else if (assessment)
        withhold_after_test(review, denial, assessment);
    else
        review_withhold(review, too_few, "no run with a known outcome lacked only a grant for it%s",
                        review_outcome_hint(review));
}

static void report_friction(struct review *review, const struct denial *denial)
{
    if (denial->ratchet_count == 0)
        return;
    json_array_append_new(
        json_object_get(review->information, "friction"),
        json_pack("{ss* ss* ss* ss* ss* so* so sI}", "operation", denial->operation, "effect",
                  field_choice_name(FIELD_EFFECT, denial->effect), "resource", denial->resource,
                  "recipient", denial->recipient, "command", denial->command, "unlisted",
                  denial->is_unlisted ? json_true() : NULL, "runs",
                  run_count_counts_json(&denial->ratchet_runs), "denials",
                  (json_int_t)denial->ratchet_count));
}

/* The number of tests, for the Bonferroni correction. A candidate with too few runs can never pass,
 * so it is not counted against the others. */
static uint64_t count_comparisons(GHashTable *candidates)
{
    uint64_t count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, candidates);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct candidate *candidate = value;
        const uint64_t resources = widening_scope_count_tests(candidate, SIDE_RESOURCE);
        const uint64_t recipients = widening_scope_count_tests(candidate, SIDE_RECIPIENT);
        if (run_count_total(&candidate->runs) >= WIDEN_MIN_RUNS)
            count += MAX(1, resources) + MAX(1, recipients) - 1;
    }
    return MAX(1, count);
}

/* Makes the proposals, and returns a `struct assessment` for each candidate. */
static GHashTable *assess_candidates(struct review *review, const struct denials *denials)
{
    GHashTable *assessments = g_hash_table_new_full(NULL, NULL, NULL, assessment_free);
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(denials->candidates);
    if (keys->len == 0)
        return assessments;
    struct family_groups groups;
    family_groups_init(&groups, &denials->cohort);
    const struct widening_context context = { .groups = &groups,
                                              .comparisons = count_comparisons(denials->candidates),
                                              .needs_days = review->options.min_days > 0,
                                              .trusted = review->usage->table.trusted };
    for (guint i = 0; i < keys->len; i++) {
        struct candidate *candidate = g_hash_table_lookup(denials->candidates, keys->pdata[i]);
        struct assessment *assessment = assess_candidate(denials->newest, context, candidate);
        g_hash_table_insert(assessments, candidate, assessment);
        if (assessment->is_proposed)
            propose(review, candidate, assessment);
    }
    family_groups_clear(&groups);
    return assessments;
}

void review_widenings(struct review *review)
{
    const struct denials *denials = &review->usage->denials;
    g_autoptr(GHashTable) assessments = assess_candidates(review, denials);
    json_object_set_new(review->information, "friction", json_array());
    g_autoptr(GPtrArray) requests = string_map_sorted_keys(denials->requests);
    gather_askers(assessments, requests, denials->requests);
    for (guint i = 0; i < requests->len; i++) {
        const struct denial *denial = g_hash_table_lookup(denials->requests, requests->pdata[i]);
        const struct assessment *assessment = g_hash_table_lookup(assessments, denial->candidate);
        report_friction(review, denial);
        if (!is_proposed(denial, assessment))
            withhold(review, denial, assessment);
    }
    for (size_t i = 0; i < DENIAL_CATEGORY_COUNT; i++) {
        report_friction(review, &denials->unlisted[i]);
        if (denials->unlisted[i].count > 0)
            withhold(review, &denials->unlisted[i], NULL);
    }
}

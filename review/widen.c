/* Too narrow: which denials call for a new grant. Repetition alone shows nothing, since an attacker
 * can repeat a call, so only separate runs count, and only inside `eligible`. */
#include "base/table.h"
#include "review/judge.h"

#include <inttypes.h>

enum {
    WIDEN_MIN_RUNS = 5,
    GRANT_ID_STEM_MAX = 40,
};

static bool is_supported_by_runs(const struct review *review, const struct candidate *candidate)
{
    return tally_total(&candidate->runs) >= WIDEN_MIN_RUNS &&
           (review->options.min_days == 0 || candidate->day_count >= WIDEN_MIN_DAYS);
}

/* Whether a list would not do. It takes as many runs to show that as to widen at all. */
static bool needs_pattern(const struct targets *targets)
{
    return tally_total(&targets->unnamed) >= WIDEN_MIN_RUNS ||
           g_hash_table_size(targets->named) == 0;
}

static bool targets_admit(const struct targets *targets, const char *text)
{
    return needs_pattern(targets) || (text && g_hash_table_contains(targets->named, text));
}

static void inherit(json_t *grant, const struct grant *eligible, const char *key)
{
    json_t *value = json_object_get(eligible->document, key);
    if (value)
        json_object_set(grant, key, value);
}

static void set_targets(json_t *grant, const struct grant *eligible, const char *key,
                        const struct targets *targets)
{
    if (needs_pattern(targets)) {
        inherit(grant, eligible, key);
        return;
    }
    g_autoptr(GPtrArray) texts = text_table_sorted_keys(targets->named);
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

static json_t *least_grant(const struct template *newest, const struct candidate *candidate)
{
    json_t *terms = json_pack("{ss}", "operation", candidate->operation);
    if (candidate->effect != EFFECT_UNKNOWN)
        json_object_set_new(terms, "effects",
                            json_pack("[s]", field_choice_name(FIELD_EFFECT, candidate->effect)));
    set_targets(terms, candidate->eligible, "resources", &candidate->resources);
    set_targets(terms, candidate->eligible, "recipients", &candidate->recipients);
    inherit(terms, candidate->eligible, "approval");
    inherit(terms, candidate->eligible, "private");
    json_t *grant = json_pack("{so}", "id", choose_id(newest, candidate->operation, terms));
    json_object_update_new(grant, terms);
    return grant;
}

/* A grant whose approval or ratchet rule a task could avoid by using the new one, or NULL. Named
 * targets cannot do that, since no grant covered them. */
static const struct grant *bypassed_grant(const struct template *newest,
                                          const struct candidate *candidate)
{
    for (size_t i = 0; i < newest->grant_count; i++) {
        const struct grant *grant = &newest->grants[i];
        const bool guarded = (grant->approval && !candidate->eligible->approval) ||
                             template_is_trigger(newest, grant);
        const bool reached = needs_pattern(&candidate->resources) ||
                             (needs_pattern(&candidate->recipients) && grant->recipients.count > 0);
        if (guarded && reached && grants_may_overlap(grant, candidate->eligible))
            return grant;
    }
    return NULL;
}

static bool is_proposable(const struct review *review, const struct candidate *candidate)
{
    return is_supported_by_runs(review, candidate) &&
           !bypassed_grant(review->usage->newest, candidate);
}

static bool is_proposed(const struct review *review, const struct denial *denial)
{
    const struct candidate *candidate = denial->candidate;
    return candidate && is_proposable(review, candidate) &&
           targets_admit(&candidate->resources, denial->resource) &&
           targets_admit(&candidate->recipients, denial->recipient);
}

static struct withheld because(enum withholding reason, const struct denial *denial)
{
    return (struct withheld){ CHANGE_WIDEN, reason, .denial = denial, .evidence = &denial->runs };
}

static void withhold(struct review *review, const struct denial *denial)
{
    const struct candidate *candidate = denial->candidate;
    const uint64_t runs = candidate ? tally_total(&candidate->runs) : 0;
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
    else if (candidate && bypassed_grant(review->usage->newest, candidate))
        review_withhold(review, because(WITHHELD_OUTSIDE_TASK_DEFINITION, denial),
                        "a grant for it would bypass the approval or ratchet rule of another");
    else if (denial->is_granted)
        review_withhold(review, too_few, "the newest version grants it already");
    else if (denial->is_unlisted)
        review_withhold(review, too_few, "eligible, so a proposal may cover some of them");
    else if (runs < WIDEN_MIN_RUNS)
        review_withhold(review, too_few,
                        "ended runs that lacked the grant: %" PRIu64 " of the %d needed", runs,
                        WIDEN_MIN_RUNS);
    else if (candidate && !is_supported_by_runs(review, candidate))
        review_withhold(review, too_few, "days with such a run: %zu of the %d needed",
                        candidate->day_count, WIDEN_MIN_DAYS);
    else
        review_withhold(review, too_few, "too few runs went beyond the proposed grant");
}

void judge_widenings(struct review *review)
{
    const struct denials *denials = &review->usage->denials;
    g_autoptr(GPtrArray) candidates = text_table_sorted_keys(denials->candidates);
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *candidate =
            g_hash_table_lookup(denials->candidates, candidates->pdata[i]);
        if (is_proposable(review, candidate))
            review_propose(review,
                           (struct proposal){ .type = CHANGE_WIDEN,
                                              .grant = least_grant(denials->newest, candidate),
                                              .eligible = candidate->eligible,
                                              .evidence = &candidate->runs });
    }
    g_autoptr(GPtrArray) requests = text_table_sorted_keys(denials->requests);
    for (guint i = 0; i < requests->len; i++) {
        const struct denial *denial = g_hash_table_lookup(denials->requests, requests->pdata[i]);
        if (!is_proposed(review, denial))
            withhold(review, denial);
    }
    for (size_t i = 0; i < STANDING_COUNT; i++)
        if (denials->unlisted[i].count > 0)
            withhold(review, &denials->unlisted[i]);
}

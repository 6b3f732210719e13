#include "review/review.h"

#include "base/hash_table.h"
#include "policy/template_edit.h"
#include "review/review_internal.h"

static void proposal_clear(gpointer data)
{
    struct proposal *proposal = data;
    json_decref(proposal->grant);
    json_decref(proposal->figures);
    json_decref(proposal->simulation);
    g_free(proposal->summary);
}

static void withheld_clear(gpointer data)
{
    struct withheld *withheld = data;
    json_decref(withheld->figures);
    g_free(withheld->detail);
}

const struct grant *proposal_before(const struct review *review, const struct proposal *proposal)
{
    return proposal->type == CHANGE_WIDEN
               ? NULL
               : template_grant(review->usage->newest, proposal_grant_id(proposal));
}

/* A read can carry data out too, if it goes to the web or to wherever the agent likes. */
static bool allows_egress(const struct grant *grant)
{
    const json_t *resources = json_object_get(grant->document, "resources");
    for (size_t i = 0; i < json_array_size(resources); i++) {
        const char *pattern = json_string_value(json_array_get(resources, i));
        if (pattern[0] == '*' || g_ascii_strncasecmp(pattern, "http", strlen("http")) == 0)
            return true;
    }
    return !resources;
}

enum rank {
    RANK_REMOVES_WRITES,
    RANK_REMOVES_EGRESS,
    RANK_REMOVES_READS,
    RANK_ADDS,
};

static enum rank rank_of(const struct review *review, const struct proposal *proposal)
{
    const struct grant *before = proposal_before(review, proposal);
    if (!before)
        return RANK_ADDS;
    if (before->effects != EFFECT_BIT(EFFECT_READ))
        return RANK_REMOVES_WRITES;
    return allows_egress(before) ? RANK_REMOVES_EGRESS : RANK_REMOVES_READS;
}

static int compare_proposals(gconstpointer left, gconstpointer right, gpointer review)
{
    return (int)rank_of(review, left) - (int)rank_of(review, right);
}

static int compare_withheld(gconstpointer left, gconstpointer right)
{
    return (int)((const struct withheld *)left)->type - (int)((const struct withheld *)right)->type;
}

struct review *review_new(const struct usage *usage, const GPtrArray *peers,
                          struct review_options options)
{
    struct review *review = g_new(struct review, 1);
    *review = (struct review){
        .usage = usage,
        .peers = peers,
        .options = options,
        .information = json_object(),
        .proposals = g_array_new(FALSE, FALSE, sizeof(struct proposal)),
        .withheld = g_array_new(FALSE, FALSE, sizeof(struct withheld)),
    };
    g_array_set_clear_func(review->proposals, proposal_clear);
    g_array_set_clear_func(review->withheld, withheld_clear);
    review_widenings(review);
    review_revocations(review);
    g_array_sort_with_data(review->proposals, compare_proposals, review);
    g_array_sort(review->withheld, compare_withheld);
    return review;
}

void review_free(struct review *review)
{
    if (!review)
        return;
    g_array_unref(review->proposals);
    g_array_unref(review->withheld);
    json_decref(review->information);
    g_free(review);
}

char *digest_of_json(const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

void review_propose(struct review *review, struct proposal proposal)
{
    g_autoptr(json_t) identity = json_pack("[ssO]", review->usage->newest->name,
                                           change_type_name(proposal.type), proposal.grant);
    g_autofree char *digest = digest_of_json(identity);
    g_strlcpy(proposal.key, digest, sizeof proposal.key);
    g_array_append_val(review->proposals, proposal);
}

void review_withhold(struct review *review, struct withheld change, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    change.detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(review->withheld, change);
}

static void withhold_requests(struct review *review, const struct proposal *widening,
                              enum withholding reason, const char *detail)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < review->withheld->len; i++)
        g_hash_table_add(listed,
                         (gpointer)g_array_index(review->withheld, struct withheld, i).denial);
    GHashTable *requests = review->usage->denials.requests;
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(requests);
    for (guint i = 0; i < keys->len; i++) {
        const struct denial *denial = g_hash_table_lookup(requests, keys->pdata[i]);
        const struct withheld change = { CHANGE_WIDEN, reason, .denial = denial,
                                         .evidence = &denial->runs };
        if (denial->candidate && &denial->candidate->runs == widening->evidence &&
            !g_hash_table_contains(listed, denial))
            review_withhold(review, change, "%s", detail);
    }
}

void review_retract(struct review *review, guint position, enum withholding reason,
                    const char *detail)
{
    const struct proposal *proposal = &g_array_index(review->proposals, struct proposal, position);
    const struct withheld change = { proposal->type, reason,
                                     .grant = proposal_before(review, proposal),
                                     .evidence = proposal->evidence };
    if (proposal->type == CHANGE_WIDEN)
        withhold_requests(review, proposal, reason, detail);
    else
        review_withhold(review, change, "%s", detail);
    g_array_remove_index(review->proposals, position);
    g_array_sort(review->withheld, compare_withheld);
}

void proposal_apply(const struct proposal *proposal, json_t *revision)
{
    if (proposal->type == CHANGE_WIDEN)
        revision_add_grant(revision, proposal->grant);
    else if (proposal->type == CHANGE_NARROW)
        revision_replace_grant(revision, proposal->grant);
    else
        revision_revoke(revision, proposal_grant_id(proposal));
}

json_t *review_proposed_template(const struct review *review)
{
    json_t *revision = NULL;
    /* Backwards, so that widenings join the ratchet rules before revocations can empty them. */
    for (guint i = review->proposals->len; i-- > 0;) {
        const struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        if (proposal_needs_owner(proposal))
            continue;
        if (!revision)
            revision = revision_new(review->usage->newest);
        proposal_apply(proposal, revision);
    }
    return revision;
}

const char *change_type_name(enum change_type type)
{
    static const char *const names[] = {
        [CHANGE_REVOKE] = "revoke",
        [CHANGE_NARROW] = "narrow",
        [CHANGE_WIDEN] = "widen",
    };
    return names[type];
}

const char *withholding_name(enum withholding reason)
{
    static const char *const names[] = {
        [WITHHELD_REJECTED] = "rejected",
        [WITHHELD_KEPT] = "kept",
        [WITHHELD_PERIODIC] = "periodic",
        [WITHHELD_USED_IN_FAILED_RUNS] = "used-in-failed-runs",
        [WITHHELD_COVERAGE_GAP] = "coverage-gap",
        [WITHHELD_RATCHET] = "ratchet",
        [WITHHELD_AUTHORITY] = "authority",
        [WITHHELD_OUTSIDE_TASK_DEFINITION] = "outside-task-definition",
        [WITHHELD_TOO_FEW_RUNS] = "too-few-runs",
        [WITHHELD_TOO_SHORT] = "too-short",
        [WITHHELD_LIKELY_NEEDED] = "likely-needed",
        [WITHHELD_CONCENTRATED] = "concentrated",
        [WITHHELD_FOLLOWS_UNTRUSTED_CONTENT] = "follows-untrusted-content",
        [WITHHELD_NOT_CORRELATED] = "not-correlated",
    };
    return names[reason];
}

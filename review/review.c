#include "review/review.h"

#include "event/template_edit.h"
#include "review/judge.h"

static void proposal_clear(gpointer data)
{
    struct proposal *proposal = data;
    json_decref(proposal->grant);
    json_decref(proposal->figures);
    g_free(proposal->summary);
}

static void withheld_clear(gpointer data)
{
    struct withheld *withheld = data;
    json_decref(withheld->figures);
    g_free(withheld->detail);
}

/* Revocations first, and of those the ones that take away more than reading. */
static int rank_of(const struct review *review, const struct proposal *proposal)
{
    if (proposal->type == CHANGE_WIDEN)
        return 2;
    const struct grant *grant = template_grant(review->usage->newest, proposal_grant_id(proposal));
    return grant->effects == EFFECT_BIT(EFFECT_READ) ? 1 : 0;
}

static int compare_proposals(gconstpointer left, gconstpointer right, gpointer review)
{
    return rank_of(review, left) - rank_of(review, right);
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
    judge_widenings(review);
    judge_revocations(review);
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
    g_strlcpy(proposal.id, digest, sizeof proposal.id);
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
        if (proposal->type == CHANGE_WIDEN)
            revision_add_grant(revision, proposal->grant);
        else if (proposal->type == CHANGE_NARROW)
            revision_replace_grant(revision, proposal->grant);
        else
            revision_revoke(revision, proposal_grant_id(proposal));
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

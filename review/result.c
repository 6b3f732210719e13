/* A review as programs read it. */
#include "review/review.h"

static json_t *evidence_json(const struct tally *tally, json_t *figures)
{
    json_t *evidence = tally_evidence_json(tally);
    if (figures)
        json_object_update(evidence, figures);
    return evidence;
}

static json_t *proposal_json(const struct proposal *proposal)
{
    json_t *needs =
        proposal_needs_owner(proposal) ? json_pack("[s]", "resource-owner") : json_array();
    return json_pack("{ss ss ss sO sO* sO* sO* so ss* so}", "id", proposal->id, "type",
                     change_type_name(proposal->type), "grant", proposal_grant_id(proposal),
                     "operation", json_object_get(proposal->grant, "operation"), "effects",
                     json_object_get(proposal->grant, "effects"), "resources",
                     json_object_get(proposal->grant, "resources"), "recipients",
                     json_object_get(proposal->grant, "recipients"), "needs", needs, "summary",
                     proposal->summary, "evidence",
                     evidence_json(proposal->evidence, proposal->figures));
}

static json_t *denial_json(const struct denial *denial)
{
    return json_pack("{ss* ss* ss* ss* so* sI}", "operation", denial->operation, "effect",
                     field_choice_name(FIELD_EFFECT, denial->effect), "resource", denial->resource,
                     "recipient", denial->recipient, "unlisted",
                     denial->is_unlisted ? json_true() : NULL, "denials",
                     (json_int_t)denial->count);
}

static json_t *withheld_json(const struct withheld *change)
{
    json_t *result = json_pack("{ss ss*}", "type", change_type_name(change->type), "grant",
                               change->grant ? change->grant->id : NULL);
    if (change->denial)
        json_object_update_new(result, denial_json(change->denial));
    json_object_set_new(result, "reason", json_string(withholding_name(change->reason)));
    json_object_set_new(result, "detail", json_string(change->detail));
    json_object_set_new(result, "evidence", evidence_json(change->evidence, change->figures));
    return result;
}

json_t *review_json(const struct review *review)
{
    json_t *proposals = json_array();
    for (guint i = 0; i < review->proposals->len; i++)
        json_array_append_new(proposals,
                              proposal_json(&g_array_index(review->proposals, struct proposal, i)));
    json_t *withheld = json_array();
    for (guint i = 0; i < review->withheld->len; i++)
        json_array_append_new(withheld,
                              withheld_json(&g_array_index(review->withheld, struct withheld, i)));
    const struct usage *usage = review->usage;
    json_t *result = json_pack("{ss sI so so so so*}", "template", usage->newest->name, "version",
                               (json_int_t)usage->newest->version, "runs",
                               tally_counts_json(&usage->runs), "proposals", proposals, "withheld",
                               withheld, "proposed_template", review_proposed_template(review));
    json_object_update(result, review->information);
    return result;
}

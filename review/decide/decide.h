/* Making decisions. Each adds its records to the transaction's batch, with the version that it
 * makes, for one commit. A decision that is not allowed is ERROR_INPUT, and the transaction must
 * then not be committed. */
#pragma once

#include "review/decide/decision_txn.h"

/* Supports, approves or rejects proposals that a review would make now, all or none. Each template
 * gets one decision, and at most one version. */
MUST_CHECK bool decide_proposals(struct decision_txn *txn, enum decision_type type,
                                 const GArray *ids, GError **error);

/* Records that the templates were reviewed and left as they are, and which proposals were open. */
MUST_CHECK bool decide_attest(struct decision_txn *txn, const char *const *names,
                              struct review_options options, GError **error);

/* Makes a new version with the content of `version`, or of the last but one if that is NULL. */
MUST_CHECK bool decide_rollback(struct decision_txn *txn, const char *name, const int64_t *version,
                                GError **error);

struct merge {
    struct submission *submissions;
    size_t count;
    const GArray *proposals; /* struct proposal_id */
};

/* As registry_submit(), with a decision for each new version. That cites the proposals for its
 * template, and says whether they alone would have given this content. */
MUST_CHECK bool decide_merge(struct decision_txn *txn, const struct merge *merge, GError **error);

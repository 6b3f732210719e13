/* Making decisions. Each adds its records to the transaction's batch, with the version that it
 * makes, for one commit. A decision that is not allowed is ERROR_INPUT, and the transaction must
 * then not be committed. */
#pragma once

#include "review/decide/decision_txn.h"

/* Supports, approves or rejects a proposal that a review would make now. */
MUST_CHECK bool decide_proposal(struct decision_txn *txn, enum decision_type type,
                                const struct proposal_id *id, GError **error);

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

/* Which records go into a bundle for an auditor. */
#pragma once

#include "query/log_reader.h"
#include "review/decide/proposal_id.h"
#include "store/proof/bundle.h"

/* Those that match the reader's filter. A filter of tasks alone also takes their child tasks and
 * credentials. A period alone takes one unbroken range of the log. */
MUST_CHECK bool bundle_select_matches(const struct log_reader *reader, struct picks *picks,
                                      GError **error);

/* The records that a proposal cites, its template, and the decisions on it. `without_evidence`
 * gains the uint64_t index of each decision whose review cannot be computed again. An unknown
 * proposal is ERROR_INPUT. */
MUST_CHECK bool bundle_select_proposal(const struct log_reader *reader, struct proposal_id id,
                                       struct picks *picks, GArray *without_evidence,
                                       GError **error);

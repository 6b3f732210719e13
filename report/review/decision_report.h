/* Decisions, from their documents. */
#pragma once

#include "report/output.h"
#include "review/decide/proposal_id.h"

/* `verb` is like "approved". */
void decision_print(struct output *out, const json_t *decision, const char *verb,
                    struct review_options options);

void rollback_print(struct output *out, const json_t *decision);

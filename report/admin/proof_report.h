/* What `verify-proof` proved, and what it could not. */
#pragma once

#include "report/output.h"
#include "store/proof/proof_check.h"

void proof_check_print(struct output *out, const struct proof_check *check, bool as_json);
void proof_check_print_failure(struct output *out, const GError *finding, bool as_json);

/* What `status` and `reindex` say of a log. */
#pragma once

#include "report/output.h"
#include "store/log_status.h"

void status_print(struct output *out, const struct log_status *status, bool as_json);
void reindex_print(struct output *out, uint64_t records, bool as_json);

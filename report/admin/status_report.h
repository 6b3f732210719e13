/* What `status` and `reindex` say of a log. */
#pragma once

#include "base/json/json.h"
#include "report/output.h"
#include "store/log_status.h"

/* `operations` has the further keys of the JSON: "policy", "serve", "failing" and "unrecorded". */
void status_print(struct output *out, const struct log_status *status, json_t *operations,
                  bool as_json);
void reindex_print(struct output *out, uint64_t records, bool as_json);

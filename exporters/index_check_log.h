/* Sets up the comparison of index_check.h for a sink and a local log, and runs it. */
#pragma once

#include "exporters/index_check.h"
#include "exporters/open_sink.h"
#include "query/log_reader.h"

/* The sink must be OpenSearch or Elasticsearch, or it is ERROR_USAGE. */
MUST_CHECK struct opensearch *index_check_connect(const struct sink *sink, GError **error);

/* The caller has set `cluster`, `report` and `context`; `notice` gets the same context. The reader
 * moves to a later snapshot. */
MUST_CHECK bool index_check_log(struct index_check *check, struct log_reader *reader,
                                const struct destination *destination,
                                void (*notice)(const char *message, void *context), GError **error);

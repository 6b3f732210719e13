/* Which records an answer was drawn from. */
#pragma once

#include "query/log_reader.h"
#include "report/output.h"

/* Such as "12 records in PLACE". A tenant's reader is told no count. The caller frees it. */
char *log_extent(const struct log_reader *reader, const char *place);

/* A sentence that names the log, followed by the lines of its signed checkpoint unless the reader
 * is limited to a tenant. The caller frees it. */
char *log_provenance(const struct log_reader *reader);

/* `logs` is from cluster_logs(). */
void cluster_warn_of_missing_records(struct output *out, const GArray *logs);

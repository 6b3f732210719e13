/* The catalog's rows about traces. Both sorts only save readers time, and are the same however the
 * log was divided into updates.
 *
 *     TRACE_USE_MARK | u8 enum trace_use      empty
 *     SETTLED_MARK | be64 first index         varint size of the log from which it holds
 *
 * A range of SETTLED_RECORDS records is settled if it has actions that need their ancestors for a
 * principal, and each of its actions has one for good. */
#pragma once

#include "store/catalog/catalog_rows.h"

/* Neither is an `enum catalog_section`. */
#define TRACE_USE_MARK 0xfd
#define SETTLED_MARK 0xfc

enum {
    SETTLED_RECORDS = 4096
};

/* Each visits the rows that a catalog gains when it grows from `first` records to `end`. */
MUST_CHECK bool catalog_use_rows(struct snapshot *snapshot, uint64_t first, uint64_t end,
                                 row_visitor *visit, void *context, GError **error);
MUST_CHECK bool catalog_settled_rows(struct snapshot *snapshot, uint64_t first, uint64_t end,
                                     row_visitor *visit, void *context, GError **error);

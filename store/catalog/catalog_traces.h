/* The catalog's rows about traces. Both kinds only save readers time, and come out the same however
 * the log was divided into catalog updates.
 *
 *     TRACE_USE_TAG | u8 enum trace_use          empty
 *     ATTRIBUTED_RANGE_TAG | be64 first index    varint log size from which it is true
 *
 * The log is cut into ranges of RANGE_RECORDS records. A range is "attributed" if some of its
 * actions take their principal from ancestor spans, and every action in it has a principal that no
 * later record can take away. */
#pragma once

#include "store/catalog/catalog_rows.h"

/* Both differ from every `enum catalog_section`. */
#define TRACE_USE_TAG 0xfd
#define ATTRIBUTED_RANGE_TAG 0xfc

enum {
    RANGE_RECORDS = 4096
};

/* Each visits the rows that a catalog gains when it grows from `first` records to `end`. */
MUST_CHECK bool catalog_trace_use_rows(struct snapshot *snapshot, uint64_t first, uint64_t end,
                                       row_visitor *visit, void *context, GError **error);
MUST_CHECK bool catalog_attributed_range_rows(struct snapshot *snapshot, uint64_t first,
                                              uint64_t end, row_visitor *visit, void *context,
                                              GError **error);

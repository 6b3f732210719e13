/* Sends forwarded actions again, as revisions, once later records have changed their attribution.
 */
#pragma once

#include "exporters/listed_records.h"

struct revision_scope {
    uint64_t sent;  /* the records below this index have been forwarded */
    uint64_t as_of; /* each was attributed as of at least this log size */
};

/* `history` is that of the snapshot. */
MUST_CHECK bool revisions_visit(struct snapshot *snapshot, struct history *history,
                                struct revision_scope scope, outgoing_visitor *visit, void *context,
                                GError **error);

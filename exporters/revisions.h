/* Sends forwarded actions again, as revisions, once later records have changed their attribution.
 */
#pragma once

#include "exporters/export_format.h"
#include "query/history.h"

struct revision_scope {
    uint64_t sent;  /* the records below this index have been forwarded */
    uint64_t as_of; /* each was attributed as of at least this log size */
};

/* False, with the error set, ends the search. */
typedef bool revision_visitor(const struct outgoing *record, void *context, GError **error);

/* `history` is that of the snapshot. */
MUST_CHECK bool revisions_visit(struct snapshot *snapshot, struct history *history,
                                struct revision_scope scope, revision_visitor *visit, void *context,
                                GError **error);

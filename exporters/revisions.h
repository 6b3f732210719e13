/* Finds the forwarded actions whose attribution has since changed through later records of their
 * traces, so that they can be sent again as revisions. A root span ends last, often minutes after
 * the calls below it, and a SIEM cannot wait that long for them. */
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

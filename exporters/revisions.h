/* Finds the forwarded actions that later records of their traces explain better. A root span ends
 * last, often minutes after the calls below it, and a SIEM cannot wait that long for them. */
#pragma once

#include "exporters/export_format.h"
#include "query/history.h"

struct revision_scope {
    uint64_t sent;  /* the records below this index have been forwarded */
    uint64_t as_of; /* each with no less attribution than a log of this size gives */
};

/* False, with the error set, ends the search. */
typedef bool revision_visitor(const struct outgoing *record, void *context, GError **error);

/* `history` is that of the snapshot. */
MUST_CHECK bool revisions_visit(struct snapshot *snapshot, struct history *history,
                                struct revision_scope scope, revision_visitor *visit, void *context,
                                GError **error);

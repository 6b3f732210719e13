/* Reads records for sending again, by their indexes. */
#pragma once

#include "exporters/export_format.h"

struct listed_records {
    struct snapshot *snapshot;
    struct history *history; /* that of the snapshot */
    GArray *indexes;         /* of uint64_t, in any order; this sorts them */
    uint64_t revision;       /* for each struct outgoing */
};

/* False, with the error set, ends the visit. */
typedef bool outgoing_visitor(const struct outgoing *record, void *context, GError **error);

/* Visits each once, attributed and in log order. Removed records are left out. */
MUST_CHECK bool listed_records_visit(const struct listed_records *listed, outgoing_visitor *visit,
                                     void *context, GError **error);

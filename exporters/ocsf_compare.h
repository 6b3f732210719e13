/* Tells whether an OCSF event that came back from a SIEM is the one that a record was sent as. */
#pragma once

#include "base/json/json.h"
#include "exporters/export_format.h"

enum ocsf_comparison {
    OCSF_SAME,         /* except perhaps for fields that were attributed only later */
    OCSF_REATTRIBUTED, /* the stored record is intact, but was attributed differently */
    OCSF_ALTERED,
};

/* `record` is attributed as of now. The keys that differ are appended to `keys`, for a message. */
enum ocsf_comparison ocsf_compare(json_t *document, const struct outgoing *record, GString *keys);

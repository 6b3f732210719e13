/* Tells whether an OCSF event that came back from a SIEM is the one that a record was sent as. */
#pragma once

#include "base/json/json.h"
#include "exporters/export_format.h"

enum likeness {
    LIKENESS_SAME,         /* but perhaps for what could not yet be attributed when it was sent */
    LIKENESS_REATTRIBUTED, /* the stored record is intact, and was attributed otherwise */
    LIKENESS_ALTERED,
};

/* `record` is attributed as of now. The keys that differ are appended to `keys`, for a person. */
enum likeness ocsf_compare(json_t *document, const struct outgoing *record, GString *keys);

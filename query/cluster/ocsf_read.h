/* Records as they come back from a SIEM: the `unmapped` object of an OCSF event that we sent. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"
#include "event/event.h"

/* Rebuilds the record as it was stored, without what attribution added. A search that asks for only
 * some fields must ask for "attributed" and "stored_principal" too. Strings are borrowed from the
 * JSON or live in the arena. A value that no record could have is ERROR_INPUT. */
MUST_CHECK bool ocsf_read_record(json_t *unmapped, struct arena *arena, struct event *record,
                                 GError **error);

/* Sets those of the `wanted` fields that it has, as they were attributed when it was sent. */
MUST_CHECK bool ocsf_read_attributed(json_t *unmapped, field_set wanted, struct arena *arena,
                                     struct event *record, GError **error);

/* The key under which a field's stored value is sent, where attribution gave it another. */
struct stored_key {
    char text[32];
} stored_key(enum field_id id);

/* Beside an OCSF event in an index: its event_counter(), since `attrs` cannot be searched. */
#define INDEXED_COUNTER_KEY "aalog_counter"

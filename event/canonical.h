/* The canonical form of a record: its RFC 8785 JSON. These are the bytes that are hashed. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"
#include "event/event.h"

/* Appends the object, with no line end. */
void canonical_append(GString *out, const struct event *event);

/* Appends one field's value, as it appears in the object. */
void canonical_append_value(GString *out, enum field_id id, struct value value);

/* The same after a key, for json_writer.h; nothing if the field is absent. */
void write_field(GString *out, const char *key, const struct event *event, enum field_id id);

/* The same value as a new jansson reference, for reports and exports. */
json_t *value_to_json(enum field_id id, struct value value);

/* The reverse, or false for what no record could have. Strings are borrowed from the JSON, or live
 * in the arena. */
MUST_CHECK bool value_from_json(enum field_id id, json_t *json, struct arena *arena,
                                struct value *value);

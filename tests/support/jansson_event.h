/* A second way to build an event, from values that jansson parsed, to compare the decoder with. */
#pragma once

#include "base/json/json.h"
#include "event/event_builder.h"

/* Sets a field as an event's JSON would. NULL means unknown. A real has only a double's digits. */
MUST_CHECK bool event_builder_set_json(struct event_builder *builder, enum field_id id,
                                       json_t *value, GError **error);

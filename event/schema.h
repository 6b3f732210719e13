/* The JSON Schema of an event. */
#pragma once

#include "base/json/json.h"

/* A JSON Schema for events as a producer should write them, made from the field table. A new
 * reference. */
json_t *event_schema(void);

/* The JSON that `resource` and `tasks` have in common. */
#pragma once

#include "base/json.h"
#include "query/touches.h"

/* A new object with those of some texts, enums, integers and times that the record has. */
json_t *fields_to_json(const struct event *record, field_set wanted);

json_t *time_to_json(int64_t time);

/* Adds the counts of actions and the volumes to an object, and returns it. */
json_t *touch_count_to_json(json_t *object, const struct touch_count *count);

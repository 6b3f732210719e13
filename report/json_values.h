/* JSON values that several reports share. */
#pragma once

#include "base/json/json.h"
#include "query/investigate/resource_access.h"

/* A new object with those of the wanted fields that the record has. */
json_t *fields_to_json(const struct event *record, field_set wanted);

/* The strings end in NULL. */
json_t *strings_to_json(char *const *texts);

json_t *time_to_json(int64_t time);

/* Adds the counts of actions and the volumes to an object, and returns it. */
json_t *access_count_to_json(json_t *object, const struct access_count *count);

/* A timeline, for people and for programs. `gaps` holds `const struct gap`s in order of time. */
#pragma once

#include "query/investigate/timeline.h"
#include "report/output.h"

void timeline_print(struct output *out, const struct timeline *timeline, const GPtrArray *gaps);
void timeline_print_json(struct output *out, const struct timeline *timeline,
                         const GPtrArray *gaps);

/* A timeline, for people and for programs. `gaps` holds `const struct gap`s in order of time. */
#pragma once

#include "query/investigate/timeline.h"

void timeline_print(const struct timeline *timeline, const GPtrArray *gaps);
void timeline_print_json(const struct timeline *timeline, const GPtrArray *gaps);

/* A page with a lane for each component, saved as by html_save(). */
MUST_CHECK bool timeline_page_new(const struct timeline *timeline, const GPtrArray *gaps,
                                  const char *path, GError **error);

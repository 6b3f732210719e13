/* A line about each template, for planning a round of reviews. */
#pragma once

#include "review/review.h"

/* An array, by name, of {"template", "owner", "registered", "last_run", "proposals",
 * "last_reviewed"} and more counts. It covers each `struct review`, and each `struct unregistered`
 * by its name if that table is not NULL. What is unknown is null. */
json_t *overview_json(const GPtrArray *reviews, GHashTable *unregistered);

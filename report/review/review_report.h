#pragma once

#include "report/output.h"

/* Prints each `struct review` for its template's owner, or as a line of JSON. */
void reviews_print(struct output *out, const GPtrArray *reviews, bool as_json);

/* The spans of a removal, and the log.prune and log.erase records that list them. Such a record has
 * `records`, and a `document` whose "spans" is [[first, count], ...]. */
#pragma once

#include "base/json/json.h"
#include "store/removal/removal.h"

/* An array of struct span. */
GArray *spans_new(void);

/* Indexes must come in rising order. */
void spans_add(GArray *spans, uint64_t index);
uint64_t spans_total(const GArray *spans);

/* Adds copies of `record` to the batch, as many as it takes to list the spans. Each document also
 * has the members of `facts`, which must not say what was removed. */
void spans_record(const GArray *spans, const struct event *record, json_t *facts,
                  struct batch *batch);

/* Appends the spans that a record lists. False if its document is malformed. */
MUST_CHECK bool spans_read(const struct event *record, GArray *spans);

/* The ranges of record indexes that a removal covers, and the log.prune and log.erase records that
 * list them. Such a record has a `records` count, and a `document` whose key "spans" holds an array
 * of [first, count] pairs. That key has nothing to do with the ranges of a trace. */
#pragma once

#include "base/json/json.h"
#include "store/removal/removal.h"

/* An array of struct record_range. */
GArray *record_ranges_new(void);

/* Indexes must come in ascending order. */
void record_ranges_add(GArray *ranges, uint64_t index);
uint64_t record_ranges_total(const GArray *ranges);

/* Adds copies of `record` to the batch, as many as it takes to list the ranges. Each document also
 * has the members of `facts`, which must not say what was removed. */
void record_ranges_write(const GArray *ranges, const struct event *record, json_t *facts,
                         struct batch *batch);

/* Adds a log.prune or log.erase record that lists no ranges, and only tells its `facts`. */
void record_ranges_write_none(enum kind kind, json_t *facts, struct batch *batch);

/* Appends the ranges that a record lists. False if its document is malformed. */
MUST_CHECK bool record_ranges_read(const struct event *record, GArray *ranges);

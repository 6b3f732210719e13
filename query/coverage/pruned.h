/* When the pruned records happened. A prune chooses by `received`, but queries select by `time`, so
 * its log.prune record notes the times of the pruned records:
 *
 *     "times": {"first": MICROSECONDS, "last": MICROSECONDS}
 *
 * Of a record without that, only the limit on `received` is known. */
#pragma once

#include "base/json/json.h"
#include "query/coverage/gaps.h"

/* Call it before the ranges are removed. Sets "times" in `facts`, for record_ranges_write(). */
MUST_CHECK bool pruned_note_times(struct record_source *source, const GArray *ranges, json_t *facts,
                                  GError **error);

/* Appends one struct gap for all the prunes that reach into the period, if any does. */
MUST_CHECK bool pruned_find(struct record_source *source, struct period period, GArray *gaps,
                            GError **error);

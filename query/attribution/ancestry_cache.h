/* A bounded cache of what records inherit from their traces. A miss also loads the traces of the
 * records that follow, so that a long scan needs few extra skips the log. */
#pragma once

#include "event/trace.h"
#include "query/record_source.h"

struct ancestry_cache *ancestry_cache_new(struct record_source *source);
void ancestry_cache_free(struct ancestry_cache *cache);

/* Says which records will be asked about, in log order; NULL for any. It borrows the selection, and
 * returns the one before, which the caller puts back. */
const struct selection *ancestry_cache_expect(struct ancestry_cache *cache,
                                              const struct selection *selection);

/* Loads the traces that the expected scan is sure to need first. That is cheaper than a miss during
 * the scan, when the scan's own blocks are in use. */
MUST_CHECK bool ancestry_cache_prefetch(struct ancestry_cache *cache, GError **error);

/* The record has a trace id. The result lasts until the next call. */
MUST_CHECK const struct ancestry *ancestry_cache_find(struct ancestry_cache *cache,
                                                      const struct event *record, GError **error);

/* Finds silences: periods in which an event source that should have sent something sent nothing.
 * Any event counts, not only a heartbeat. */
#pragma once

#include "query/coverage/gaps.h"

#define DEFAULT_SILENCE (15 * G_TIME_SPAN_MINUTE)

struct expectation {
    const char *const *sources; /* ending in NULL; each in its stored form */
    int64_t silence;            /* how long a source without regular heartbeats may be silent */
    int64_t now;
};

/* Appends a struct gap, with its strings in the arena, for each silence that began early enough to
 * count as one by `until`. */
MUST_CHECK bool silences_find(struct record_source *source, const struct expectation *expectation,
                              int64_t until, GArray *gaps, struct arena *memory, GError **error);

/* Appends one struct gap for each expected source that was silent in the period, whatever tenants
 * it serves. It reads beyond the period only to find where a silence began or ended. */
MUST_CHECK bool silences_find_expected(struct record_source *source,
                                       const struct expectation *expectation, struct period period,
                                       GArray *gaps, struct arena *memory, GError **error);

/* Sets `key` to a string that no other pair gives, and returns it. The tenant may be NULL. */
const char *tenant_key(GString *key, const char *tenant, const char *name);

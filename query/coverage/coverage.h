/* What the log has seen of each source, and all that it knows to be missing. */
#pragma once

#include "query/coverage/completeness.h"
#include "query/coverage/seq_gaps.h"
#include "query/coverage/silence.h"
#include "query/coverage/unended.h"

struct source_stats {
    const char *source, *tenant; /* the tenant is the one that its events name, or NULL */
    uint16_t components;         /* bit n for component n */
    uint64_t events, heartbeats, unattributed;
    int64_t first, last;
    struct numbering numbering; /* over the whole log; zeroed if it sends no `seq` */
};

struct coverage {
    GPtrArray *sources; /* of struct source_stats, by name */
    GPtrArray *gaps;    /* of struct gap, by time */
    struct unended *unended;
    struct unended_counts tasks;
    uint64_t unattributed;
    struct completeness calls;
    /* Storage that the members above point into. */
    struct gaps *loaded;
    GArray *found;
    struct arena memory;
};

/* Start with `g_auto(Coverage) report = { 0 };`. */
MUST_CHECK bool coverage_compute(struct coverage *report, struct history *history,
                                 const struct filter *filter, const struct expectation *expectation,
                                 GError **error);
void coverage_clear(struct coverage *report);

typedef struct coverage Coverage;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Coverage, coverage_clear)

/* Whether there is a gap or a task that never ended. Old records are pruned by design, so pruning
 * counts only if the period that was asked about has a start. */
bool coverage_is_incomplete(const struct coverage *report, struct period asked);

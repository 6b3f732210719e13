/* What the runs of each template did, summed up. It gathers facts and judges nothing. Its memory
 * depends on the templates and on fixed limits, not on the size of the log. */
#pragma once

#include "query/history.h"
#include "query/registry.h"
#include "review/narrow/used_scope.h"
#include "review/usage/denials.h"
#include "review/usage/run_count.h"

/* Runs that can show that something was not needed. They cite their task.end. */
struct run_evidence {
    struct run_count clean;
    uint64_t with_gaps; /* how many more would, but for a coverage gap */
};

struct run_evidences {
    struct run_evidence successful;
    struct run_evidence not_failed; /* with those that ended without an outcome */
};

struct grant_usage {
    /* Runs with a use or a possible use, whatever their version or ceiling. */
    struct run_count used;
    bool is_used_without_outcome; /* by a run that ended so */
    struct used_scope used_scope;
    struct used_scope used_scope_of_successes; /* also of those that a gap touches */
    struct run_evidences held;                 /* the same grant was in their ceiling */
    struct run_evidences idle;                 /* and they did not use it */
};

struct usage {
    const struct template *newest;
    const GPtrArray *versions;
    struct run_count runs;
    struct grant_usage *grants; /* in step with newest->grants */
    struct denials denials;
    struct profile *profile;
};

/* Reads the history once, and returns a `struct usage` for each name, in order; it borrows from the
 * registry. A name that is not registered is ERROR_USAGE. */
MUST_CHECK GPtrArray *usage_gather(struct history *history, const struct registry *registry,
                                   const GPtrArray *names, GError **error);

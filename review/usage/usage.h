/* What the runs of each template did, summed up. It only gathers facts; narrow/ and widen/ draw the
 * conclusions. Its memory depends on the templates and on fixed limits, not on the size of the
 * log. */
#pragma once

#include "query/history.h"
#include "query/registry.h"
#include "review/narrow/used_scope.h"
#include "review/usage/denials.h"
#include "review/usage/run_count.h"

/* The runs that are evidence that something was not needed. Each is cited by its task.end. */
struct run_evidence {
    struct run_count clean;
    uint64_t with_gaps; /* further runs that would count but for a coverage gap */
};

struct evidence_by_outcome {
    struct run_evidence successful;
    struct run_evidence not_failed; /* with those that ended without an outcome */
};

struct grant_usage {
    /* Runs with a use or a possible use, whatever their version or ceiling. */
    struct run_count used;
    bool is_used_without_outcome; /* by a run that ended without an outcome */
    struct used_scope used_scope;
    struct used_scope used_scope_of_successes; /* including successful runs with a coverage gap */
    /* Runs that had this same grant in their ceiling. */
    struct evidence_by_outcome held;
    struct evidence_by_outcome idle; /* those of them that did not use it */
};

struct usage {
    const struct template *newest;
    const GPtrArray *versions;
    struct run_count runs;
    struct grant_usage *grants; /* parallel to newest->grants */
    struct denials denials;
    struct profile *profile;
};

/* Reads the history once, and returns a `struct usage` for each name, in order; it borrows from the
 * registry. A name that is not registered is ERROR_USAGE. */
MUST_CHECK GPtrArray *usage_gather(struct history *history, const struct registry *registry,
                                   const GPtrArray *names, GError **error);

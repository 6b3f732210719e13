/* What the runs of each template did, summed up. It gathers facts and judges nothing. Its memory
 * depends on the templates and on fixed limits, not on the size of the log. */
#pragma once

#include "query/history.h"
#include "query/registry.h"
#include "review/denials.h"
#include "review/tally.h"

struct grant_usage {
    /* Runs with a use or a possible use, whatever their version or ceiling. */
    struct tally used;
    /* Successful runs that held the same grant and did not use it. They cite their task.end. */
    struct tally idle;
};

struct usage {
    const struct template *newest;
    const GPtrArray *versions;
    struct tally runs;
    struct grant_usage *grants; /* in step with newest->grants */
    struct denials denials;
};

/* Reads the history once, and returns a `struct usage` for each name, in order; it borrows from the
 * registry. A name that is not registered is ERROR_USAGE. */
MUST_CHECK GPtrArray *usage_gather(struct history *history, const struct registry *registry,
                                   const GPtrArray *names, GError **error);

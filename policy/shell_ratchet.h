/* A shell line is several steps, so it can read what turns a ratchet and then send it away. */
#pragma once

#include "policy/ceiling.h"

/* The ceilings that the parts of one call meet, if the call turns the ratchet. */
struct line_ratchet {
    struct arena *arena;
    size_t extra;               /* statuses that the ceiling has after its template's */
    const struct event **parts; /* all of the call's events */
    size_t part_count;

    /* The rest starts zeroed. Clear `turns` to begin another call under the same ceiling. */
    bool turns;
    struct ceiling before, after;
};

/* Notes that the call removes the grant at this position. */
void line_ratchet_remove(struct line_ratchet *line, const struct ceiling *base, size_t position,
                         const struct event *removal);

/* `after`, if the part could pass on what the call reads, and is not itself the only cause of the
 * turn. Otherwise `before`, or NULL if the call does not turn the ratchet. */
const struct ceiling *line_ratchet_ceiling(const struct line_ratchet *line,
                                           const struct event *part);

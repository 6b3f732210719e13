/* What a template says to one call, where its task stands. It decides, and records nothing. */
#pragma once

#include "enforce/standing.h"
#include "event/tools/tools.h"

struct ruling {
    enum reason denial; /* REASON_UNKNOWN if the call may run */
    const char *why;    /* a sentence for the model */
    bool needs_approval;
    GPtrArray *removes; /* the grants that a ratchet takes if the call runs */
};

/* `events` has the redacted event of each target, and each gains the `rule` that covers it. */
void ruling_make(struct ruling *ruling, const struct standing *standing,
                 const struct template *template, const struct tool_call *call,
                 struct event *const *events);

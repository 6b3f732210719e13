/* The ceiling that each part of a past shell call met. A harness judges the parts that could pass
 * data on as if their own call had already turned the ratchet, and the others as if it had not. */
#pragma once

#include "policy/shell_ratchet.h"
#include "query/runs/action.h"

struct call_ceiling {
    struct arena *arena;
    bool predicts;   /* a call turns the ratchet if it fires a rule, whatever was recorded */
    bool has_joiner; /* the ceiling has one more status, of a grant that every rule removes */

    /* The rest starts zeroed, and is about the latest call. */
    const struct action *call;
    struct line_ratchet line;
    struct event removal; /* it has the index of its cause, but comes before every action */
};

/* NULL unless the action is a part of a shell call that turns the ratchet. `base` must be the same
 * each time, and the result lasts until the next call is asked about. */
const struct ceiling *call_ceiling_for(struct call_ceiling *own, const struct ceiling *base,
                                       const struct action *action);

/* What was done on one principal's behalf, and what the log cannot say about that. */
#pragma once

#include "query/history.h"

/* Of allowed actions. A sum that would overflow stays at INT64_MAX. */
struct usage {
    int64_t actions, records, bytes_out, bytes_in;
    field_set measured; /* the volumes that any of them reported */
};

enum {
    EXAMPLES_MAX = 10
};

/* The latest actions of some sort, as joined records, the oldest first. */
struct examples {
    size_t count;
    struct example {
        const struct event *joined;
        struct arena memory;
    } items[EXAMPLES_MAX];
};

struct behalf {
    uint64_t tasks, denied, undecided, unmeasured, unattributed;
    struct usage effects[EFFECT_COUNT];
    /* Each action counts once, under the component of its joined record. */
    struct usage by_component[COMPONENT_COUNT][EFFECT_COUNT];
    uint64_t denied_by_component[COMPONENT_COUNT];
    struct examples changes, denials;
};

/* Start with `g_auto(Behalf) report = { 0 };`. `whose` holds the condition on the principal and no
 * other; its period is changed. `filter` selects among that principal's actions. */
MUST_CHECK bool behalf_compute(struct behalf *report, struct history *history, struct filter *whose,
                               const struct filter *filter, GError **error);
void behalf_clear(struct behalf *report);

typedef struct behalf Behalf;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Behalf, behalf_clear)

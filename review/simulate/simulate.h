/* Replays history against drafts: which successful runs would break, and which denials would pass.
 * Add any number of drafts, of any templates, and then read the history once. */
#pragma once

#include "review/usage/suspects.h"

enum {
    SIMULATION_EXAMPLES_MAX = 20
};

/* Why a draft breaks an action. Zeroed for one that it newly allows. */
struct break_cause {
    const char *name; /* deny, not-granted, unknown, ceiling, ratchet, approval, limit or expired */
    const char *rule; /* the entry of `deny`, or the grant with `approval` or a budget; or NULL */
};

/* One distinct request that a draft treats differently. Absent texts are NULL. */
struct difference {
    char *operation, *resource, *recipient, *command;
    const char *effect;
    struct break_cause cause;
    char *task;      /* of the first such action */
    uint64_t record; /* likewise */
    uint64_t actions;
};

struct differences {
    struct difference *first; /* at most SIMULATION_EXAMPLES_MAX */
    size_t count;
    uint64_t actions; /* all of them, listed or not */
};

/* Zero until simulator_run() has returned. */
struct simulation {
    uint64_t runs, successful_runs;
    uint64_t without_outcome; /* runs that ended so, whether or not they count as successful */
    uint64_t broken_runs;     /* successful ones with an allowed action that would be denied */
    uint64_t uncertain_runs;  /* successful ones with an action of which the log cannot tell */
    struct differences broken, newly_allowed;
    GPtrArray *broken_tasks; /* the ids of the first few */
};

typedef struct simulator Simulator;

struct replay_options {
    bool count_unknown;              /* runs that ended without an outcome count as successful */
    int64_t since;                   /* earlier runs are passed over */
    const struct suspects *suspects; /* these never count as successful; may be NULL */
};

/* Borrows the registry and the suspects. */
struct simulator *simulator_new(const struct registry *registry, struct replay_options options);
void simulator_free(struct simulator *simulator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulator, simulator_free)

/* One change to `base`, which is borrowed and the same for all changes under its name. The grant
 * `id` is revoked if `grant` is NULL, and is otherwise replaced, or added if the base lacks it.
 * Only what the change itself does counts. The result is the simulator's. An invalid grant is
 * ERROR_INPUT. */
MUST_CHECK const struct simulation *simulator_add_change(struct simulator *simulator,
                                                         const struct template *base,
                                                         const char *id, const json_t *grant,
                                                         GError **error);

/* A whole draft, which is borrowed and need not be registered. It is tried on the runs of its name,
 * or with `on_every_run` on all that the filter selects. A baseline always is. */
const struct simulation *simulator_add_draft(struct simulator *simulator,
                                             const struct template *draft, bool on_every_run);

/* Call it once. A NULL filter selects the runs of the templates that were added. */
MUST_CHECK bool simulator_run(struct simulator *simulator, struct history *history,
                              const struct filter *filter, GError **error);

/* {"runs", "successful_runs", "broken_runs", "newly_allowed"} and details, as a new reference. */
json_t *simulation_json(const struct simulation *simulation);

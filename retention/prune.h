/* Removes old records, by the plan of pruning.h, but never one that a sink has yet to take. */
#pragma once

#include "query/author.h"
#include "retention/pruning.h"

struct prune_request {
    int64_t before;         /* records received before then are old */
    const GPtrArray *sinks; /* the configured ones, as struct destination */
    bool force;             /* prune even if a sink is behind */
    bool dry_run;
    struct author author;
};

typedef struct prune_result {
    struct pruning plan;
    json_t *sinks_behind; /* an object, from each one's name to the index that it has reached */
    bool refused;         /* for their sake, nothing was removed */
} PruneResult;

/* For a person: all of the plan or none. Start with `g_auto(PruneResult) result = { 0 };`. */
MUST_CHECK bool prune_on_request(struct prune_result *result, const char *folder,
                                 const struct prune_request *request, GError **error);

void prune_result_clear(struct prune_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PruneResult, prune_result_clear)

/* For the service: prunes what is older than `keep`, as far as every sink has got. If a sink held
 * it back, it then fails. */
MUST_CHECK bool prune_by_policy(struct store *store, GTimeSpan keep, const GPtrArray *sinks,
                                GError **error);

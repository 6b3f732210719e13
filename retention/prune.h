/* Removes old records, by the plan of pruning.h, but never one that a sink has yet to take. */
#pragma once

#include "query/author.h"
#include "query/log_reader.h"
#include "retention/pruning.h"

struct prune_request {
    struct cutoff cutoff;
    const GPtrArray *sinks; /* the configured ones, as struct destination */
    bool force;             /* prune even if a sink is behind, or the cutoff is in the future */
    bool dry_run;
    GTimeSpan minimum; /* the minimum retention, which `force` does not lift; or 0 */
    struct author author;
};

typedef struct prune_result {
    struct pruning plan;
    json_t *sinks_behind; /* an object, from each one's name to the index that it has reached */
    json_t *unreadable;   /* from those of them whose cursor cannot be read to the cause */
    bool refused;         /* for the sinks, the clock or the minimum, nothing was removed */
    bool done;            /* the plan was carried out, or it is a dry run */
    bool not_shrunk;      /* the disk had no room for a copy of the file */
    bool erasure_unfinished;
} PruneResult;

/* Start with `g_auto(PruneResult) result = { 0 };`. */
void prune_result_clear(struct prune_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PruneResult, prune_result_clear)

/* ERROR_INPUT if the cutoff is so far ahead that it must be a slip. */
MUST_CHECK bool prune_check_request(const struct prune_request *request, GError **error);

/* Rules that keep nothing for a receiver's sake. */
struct pruning_rules prune_rules_for(const struct cutoff *cutoff);

/* For a person: all of the plan or none. Unless it is a dry run, the reader must be open for
 * writing, with the lock. It may be left without its history. */
MUST_CHECK bool prune_on_request(struct prune_result *result, struct log_reader *log,
                                 const struct prune_request *request,
                                 const struct pruning_rules *rules, GError **error);

/* For the service: prunes what is surely older than `keep`, as far as every sink has got. */
MUST_CHECK bool prune_by_policy(struct prune_result *result, struct store *store, GTimeSpan keep,
                                const struct clock_reading *clock, const GPtrArray *sinks,
                                GError **error);

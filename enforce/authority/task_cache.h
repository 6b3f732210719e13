/* The live tasks and the credentials that a collector was last asked about. It reads each new
 * record of the log once for all of them, and forgets whatever a record changes by more than an
 * action. It belongs to one thread. */
#pragma once

#include "enforce/live_task.h"
#include "query/attribution/lease.h"

/* Borrows the store. */
struct task_cache *task_cache_new(struct store *store);
void task_cache_free(struct task_cache *cache);

/* Forgets everything. The aliases, which may be NULL, are borrowed until the next call. */
void task_cache_reset(struct task_cache *cache, const struct aliases *aliases);

/* Catches up with the log. What the cache has handed out is invalid afterwards. */
MUST_CHECK bool task_cache_refresh(struct task_cache *cache, GError **error);

/* The tasks have had the actions from `first` to before `end` through live_task_add(). Call it at
 * most once between refreshes. */
void task_cache_skip_actions(struct task_cache *cache, uint64_t first, uint64_t end);

/* These answer as of the last refresh, which must have succeeded. */
MUST_CHECK struct live_task *task_cache_task(struct task_cache *cache, const char *id,
                                             GError **error);
MUST_CHECK const struct lease_index *task_cache_leases(struct task_cache *cache,
                                                       const char *credential, GError **error);

/* For a wait: closes the catalog, if one of those has opened it. */
void task_cache_release(struct task_cache *cache);

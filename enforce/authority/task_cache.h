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

/* The functions below need a refresh that has succeeded since the last commit. */

/* As authority_task(). */
MUST_CHECK const struct live_task *task_cache_task(struct task_cache *cache, const char *id,
                                                   const char *tenant, GError **error);
MUST_CHECK const struct lease_index *task_cache_leases(struct task_cache *cache,
                                                       const char *credential, GError **error);

/* As authority_record(), and authority_commit() without its lock. */
void task_cache_record(struct task_cache *cache, const struct event *const *events, size_t count);
MUST_CHECK bool task_cache_commit(struct task_cache *cache, size_t *stored, GError **error);

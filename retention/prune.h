/* Pruning a log on this machine, for the command and for the service's policy. */
#pragma once

#include "collector/config.h"
#include "retention/pruning.h"

/* The log, read under the journal's lock: no hold comes or goes while this is open. */
struct locked_log {
    struct store *store; /* borrowed */
    struct admin_lock *lock;
    struct redactor *redactor;
    struct aliases *aliases;
    struct snapshot *snapshot;
    struct record_source *source;
    struct history *history;
};

/* Start with `g_auto(Custody) custody = { 0 };`. */
MUST_CHECK bool locked_log_open(struct locked_log *log, struct store *store, GError **error);
void locked_log_clear(struct locked_log *log);

typedef struct locked_log LockedLog;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LockedLog, locked_log_clear)

/* The sinks that still need records of the plan, as an object from each one's name to the index
 * that it has reached. A configured sink without a cursor has reached 0. The caller owns it. */
MUST_CHECK json_t *retention_sinks_behind(struct store *store, const struct config *config,
                                          const struct pruning *plan, GError **error);

/* Carries out a plan, and writes nothing if it is empty. `facts` gains members, and goes into the
 * log.prune record. The custody may be left without its history and source. */
MUST_CHECK bool retention_prune(struct locked_log *log, const struct pruning *plan, json_t *facts,
                                bool compact, GError **error);

/* Prunes by [retention], as far as every sink has got. If one held it back, it then fails. */
MUST_CHECK bool retention_apply(struct store *store, const struct config *config, GError **error);

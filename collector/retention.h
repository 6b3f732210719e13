/* Pruning a log on this machine, for the command and for the service's policy. */
#pragma once

#include "collector/config.h"
#include "retention/pruning.h"

/* The log, read under the journal's lock: no hold comes or goes while this is open. */
struct custody {
    struct store *store; /* borrowed */
    struct journal_lock *lock;
    struct redactor *redactor;
    struct aliases *aliases;
    struct snapshot *snapshot;
    struct source *source;
    struct history *history;
};

/* Start with `g_auto(Custody) custody = { 0 };`. */
MUST_CHECK bool custody_open(struct custody *custody, struct store *store, GError **error);
void custody_clear(struct custody *custody);

typedef struct custody Custody;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Custody, custody_clear)

/* The sinks that still need records of the plan, as an object from each one's name to the index
 * that it has reached. A configured sink without a cursor has reached 0. The caller owns it. */
MUST_CHECK json_t *retention_sinks_behind(struct store *store, const struct config *config,
                                          const struct pruning *plan, GError **error);

/* Carries out a plan, and writes nothing if it is empty. `facts` gains members, and goes into the
 * log.prune record. The custody may be left without its history and source. */
MUST_CHECK bool retention_prune(struct custody *custody, const struct pruning *plan, json_t *facts,
                                bool compact, GError **error);

/* Prunes by [retention], as far as every sink has got. If one held it back, it then fails. */
MUST_CHECK bool retention_apply(struct store *store, const struct config *config, GError **error);

/* A queue on disk of request bodies that await delivery, oldest first. It is a table in the state
 * database, whose commit makes its changes durable. The caller decides what to drop, and when. */
#pragma once

#include "collector/follow/state_db.h"

typedef struct spool Spool;

/* Borrows the state. */
struct spool *spool_open(struct state_db *state);
void spool_free(struct spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* The size of all the bodies; 0 when there is none. */
uint64_t spool_bytes(const struct spool *spool);

/* The body may not be empty. */
void spool_append(struct spool *spool, struct bytes body);
void spool_prepend(struct spool *spool, struct bytes body);

/* A copy of the oldest body, or NULL. */
GString *spool_first(struct spool *spool);
void spool_remove_first(struct spool *spool);

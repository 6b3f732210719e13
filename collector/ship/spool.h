/* A queue on disk of request bodies that await delivery, oldest first. It is a table in the state
 * database, whose commit makes its changes durable. The caller decides what to drop, and when. */
#pragma once

#include "collector/follow/state_db.h"

typedef struct spool Spool;

/* Borrows the state. */
struct spool *spool_open(struct state_db *state);
void spool_free(struct spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* The numbers are on disk. A set of them is their sum. */
enum body_kind {
    BODY_KEPT = 1,      /* until it is delivered */
    BODY_PIPED = 2,     /* its input cannot wait, so it may have to make room */
    BODY_SET_ASIDE = 4, /* one event that was too large for the collector, and has had its gap */
    BODY_RETRIED = 8,   /* one of those, in a later run */
    BODIES_TO_SEND = BODY_KEPT | BODY_PIPED | BODY_RETRIED,
};

/* The size of all the bodies of these kinds; 0 when there is none. */
uint64_t spool_bytes(const struct spool *spool, unsigned kinds);

/* The body may not be empty. */
void spool_append(struct spool *spool, struct bytes body, enum body_kind kind);

struct spooled {
    int64_t id;
    enum body_kind kind;
    GString *body; /* NULL if there is none */
};

void spooled_clear(struct spooled *spooled);

typedef struct spooled Spooled;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spooled, spooled_clear)

/* A copy of the oldest body of these kinds. */
struct spooled spool_first(struct spool *spool, unsigned kinds);

/* Keeps only `rest` of a body, in its place. If that is empty, the body goes. */
void spool_shorten(struct spool *spool, const struct spooled *spooled, struct bytes rest);

/* Makes every BODY_SET_ASIDE a BODY_RETRIED. */
void spool_retry_set_aside(struct spool *spool);

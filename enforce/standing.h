/* Where a task stands. It is read from the log and from nowhere else, so every harness of the task
 * agrees on it, and no restart can undo a transition. */
#pragma once

#include "policy/template.h"
#include "store/snapshot.h"

/* On an action that was only recorded: the positions of the grants that a ratchet would have
 * removed. */
#define WOULD_REMOVE_ATTR "would_remove"

struct standing {
    uint64_t read; /* how much of the log has been read */
    const struct event *start;
    bool ended;
    int64_t ratchet;
    GHashTable *removed;      /* grant ids */
    GHashTable *would_remove; /* positions, as texts */
    GHashTable *approvals;    /* the latest for each request */
    GHashTable *allowed;      /* requests that have used their approval */
    GHashTable *spent;        /* for each params, the request whose approval was last used */
    struct arena memory;
};

void standing_init(struct standing *standing);
void standing_clear(struct standing *standing);

/* Reads the task's new records. */
MUST_CHECK bool standing_refresh(struct standing *standing, struct store *store, const char *task,
                                 GError **error);

/* Why the grant is not the task's to use, or REASON_UNKNOWN if it is. */
enum reason standing_bars(const struct standing *standing, const struct template *template,
                          const struct grant *grant);

/* The request of an approval that is bound to these parameters, unused and in time; or NULL. */
const char *standing_approval(const struct standing *standing, const char *params, int64_t now);

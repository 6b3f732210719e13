/* A task's transitions, or its acknowledgements, indexed to say when a ratchet version was first
 * reached. A higher version stands for all below it. */
#pragma once

#include "event/event_order.h"

/* An offline harness numbered its own transitions, and knew none of the other points' newer ones.
 * So its `ratchet` cannot be compared with theirs. */
static inline bool event_is_offline(const struct event *event)
{
    return event_attr(event, OFFLINE_ATTR) != NULL;
}

typedef struct ratchet_index RatchetIndex;

/* Holds the records of one kind that name a version, but for offline ones. Acknowledgements count
 * for their component alone. Borrows the records. */
struct ratchet_index *ratchet_index_new(const struct event *const *records, size_t count,
                                        enum kind kind);
void ratchet_index_free(struct ratchet_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RatchetIndex, ratchet_index_free)

struct reached {
    const struct event *record; /* NULL if the version was never reached */
    enum order order;           /* of the record against the moment */
};

/* Of the records with at least that version, the one that most surely came before `moment`. */
struct reached ratchet_index_reached(const struct ratchet_index *index, enum component component,
                                     int64_t version, const struct event *moment, int64_t skew);

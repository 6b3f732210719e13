/* Counts how often equal events have come, in bounded memory: after `epoch_size` different events
 * it forgets them all and starts the next epoch. The same events always get the same answers. */
#pragma once

#include "event/event.h"

enum {
    OCCURRENCES_EPOCH_SIZE = 3000000, /* derived ids depend on it, so it can never change */
    OCCURRENCE_ID_SIZE = sizeof "occurrence-4294967295-epoch-4294967295",
};

struct occurrence {
    uint32_t epoch;   /* from 0 */
    uint32_t ordinal; /* among the equal events of its epoch, from 1 */
};

typedef struct occurrences Occurrences;

struct occurrences *occurrences_new(size_t epoch_size);
void occurrences_free(struct occurrences *occurrences);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Occurrences, occurrences_free)

struct occurrence occurrences_count(struct occurrences *occurrences, const struct event *event);

/* The same in two steps, for a reader that saves its counts: a hash that lasts as long as its
 * secret seed, and a count that passes over the first `taken` ordinals. */
uint64_t occurrences_hash(struct occurrences *occurrences, const struct event *event,
                          uint64_t seed);
struct occurrence occurrences_count_hash(struct occurrences *occurrences, uint64_t hash,
                                         uint32_t taken);

/* For such a reader, before it counts the events of that epoch again. */
void occurrences_set_epoch(struct occurrences *occurrences, uint32_t epoch);

/* Writes the occurrence as an event's `id`, and returns `out`. The store compares whole events, so
 * an id need only tell equal ones apart. */
char *occurrence_id(struct occurrence occurrence, char out[OCCURRENCE_ID_SIZE]);

/* Whether the store could ever take the event for a duplicate. */
static inline bool event_is_identified(const struct event *event)
{
    return event_has(event, FIELD_ID) || event_has(event, FIELD_SEQ);
}

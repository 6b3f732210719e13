/* Numbers identical events in an input (first, second, ...), to derive an id for an event that has
 * none. Importing the same input again then gives the same ids, so the store drops the duplicates
 * but keeps real repeats.
 *
 * Memory is bounded: after `epoch_size` distinct events, all counts are dropped and the next epoch
 * starts. The same sequence of events always gets the same numbers. */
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

/* occurrences_count() in two steps, for a caller that saves its counts. The hash is stable for as
 * long as the caller keeps its secret `seed`. The count skips the first `taken` ordinals. */
uint64_t occurrences_hash(struct occurrences *occurrences, const struct event *event,
                          uint64_t seed);
struct occurrence occurrences_count_hash(struct occurrences *occurrences, uint64_t hash,
                                         uint32_t taken);

/* Restores a saved epoch, before the events of that epoch are counted again. */
void occurrences_set_epoch(struct occurrences *occurrences, uint32_t epoch);

/* Writes the occurrence as an event's `id`, and returns `out`. The store compares whole events, so
 * an id need only tell equal ones apart. */
char *occurrence_id(struct occurrence occurrence, char out[OCCURRENCE_ID_SIZE]);

/* Whether the event has an id or a seq, without which the store never treats it as a duplicate. */
static inline bool event_is_identified(const struct event *event)
{
    return event_has(event, FIELD_ID) || event_has(event, FIELD_SEQ);
}

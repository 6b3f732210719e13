/* A run's transitions, or its acknowledgements, indexed to say when a ratchet version was first
 * reached. A higher version stands for all below it. */
#pragma once

#include "query/audit/rule.h"

typedef struct ratchet_index RatchetIndex;

/* Holds the records of one kind that name a version. Acknowledgements count for their component
 * alone. Borrows from the run. */
struct ratchet_index *ratchet_index_new(const struct run *run, enum kind kind);
void ratchet_index_free(struct ratchet_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RatchetIndex, ratchet_index_free)

struct reached {
    const struct event *record; /* NULL if the version was never reached */
    enum order order;           /* of the record against the moment */
};

/* The record of at least that version that stands earliest against `moment`. */
struct reached ratchet_index_reached(const struct ratchet_index *index, enum component component,
                                     int64_t version, const struct event *moment, int64_t skew);

/* Whether the record is of that kind, and not the model's word. */
static inline bool is_enforced(const struct event *record, enum kind kind)
{
    return event_kind(record) == kind && event_component(record) != COMPONENT_MODEL;
}

static inline int64_t version_of(const struct event *record)
{
    return event_number(record, FIELD_RATCHET);
}

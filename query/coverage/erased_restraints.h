/* What an erasure takes from a task that our harness enforces, and that the harness must go on
 * obeying. Further `log.erase` records of the erasure, with no ranges, list such tasks by digest:
 *
 *     "restraints": {"ratchet": ["HEX"], "stop": ["HEX"]} */
#pragma once

#include "query/history.h"
#include "store/batch.h"

enum restraint {
    RESTRAINT_RATCHET, /* a transition of a task that may go on */
    RESTRAINT_STOP,    /* an end that no resumption undoes */
    RESTRAINT_COUNT,
};

/* Call it before the ranges are erased. The result, a new reference, is the object above. */
MUST_CHECK json_t *erased_restraints_find(struct history *history, const GArray *ranges,
                                          GError **error);

/* Adds the records that list them, whose documents have `facts` too. */
void erased_restraints_describe(const json_t *restraints, json_t *facts, struct batch *batch);

/* Visits, for each restraint that was erased from the task, an event that stands for it: a
 * transition without grants, or a broker's end. It has the time and index of the erasure. */
MUST_CHECK bool erased_restraints_visit(struct record_source *source, const char *task,
                                        record_visitor *visit, void *context, GError **error);

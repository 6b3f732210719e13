/* What an erasure or a restore takes from a task that our harness or endpoint enforces, and
 * that they must go on obeying. Further `log.erase` records, with no ranges, list such tasks by
 * digest:
 *
 *     "restraints": {"ratchet": ["HEX"], "stop": ["HEX"], "approvals": ["HEX"], "budgets": ["HEX"]}
 */
#pragma once

#include "query/history.h"
#include "store/batch.h"

enum restraint {
    RESTRAINT_RATCHET,   /* a transition of a task that may go on */
    RESTRAINT_STOP,      /* an end that no resumption undoes, or a start that set limits */
    RESTRAINT_APPROVALS, /* the use or withdrawal of an approval */
    RESTRAINT_BUDGETS,   /* an action that spent of a budget */
    RESTRAINT_COUNT,
};

/* Call it before the ranges are erased. The result, a new reference, is the object above, with
 * digests under `key`. */
MUST_CHECK json_t *erased_restraints_find(struct history *history, const GArray *ranges,
                                          const struct digest_key *key, GError **error);

/* How many tasks it lists; one may count several times. */
size_t erased_restraints_count(const json_t *restraints);

/* Adds the records that list them, whose documents have `facts` too. */
void erased_restraints_describe(const json_t *restraints, json_t *facts, struct batch *batch);

/* Visits, for each restraint that was erased from the task, an event that stands for it: a
 * transition without grants, a broker's end, an approval of no request, which withdraws all
 * earlier ones, or an action, which spends every budget. It has the time and index of the erasure.
 */
MUST_CHECK bool erased_restraints_visit(struct record_source *source, const char *task,
                                        record_visitor *visit, void *context, GError **error);

/* Takes out of a task's records the approvals that such an approval withdraws. */
void erased_restraint_withdraw(const struct event *restraint, GPtrArray *records);

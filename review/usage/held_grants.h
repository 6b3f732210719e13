/* Which runs held which of a template's newest grants. Only they are evidence that a grant is not
 * needed. Runs that held the same grants share a number, so that many grants cost little. */
#pragma once

#include "policy/task_state.h"
#include "review/usage/run_table.h"

/* Successful runs that did without something. Each is cited by its task.end. */
struct run_evidence {
    struct run_count clean; /* its first and last leave out misdated runs */
    uint64_t with_gaps;     /* further runs that would count but for a coverage gap */
    uint32_t first_rank;    /* of any run that held the grant, or UINT32_MAX */
};

/* Borrows the template. */
struct held_grants *held_grants_new(const struct template *newest);
void held_grants_free(struct held_grants *held);

/* The `ceiling` of a run's row. */
uint32_t held_grants_note(struct held_grants *held, const struct task_state *task);

/* Whether the run was dispatched with a grant of the same id that covers the same requests. */
bool held_grants_has(const struct held_grants *held, const struct run_row *row, size_t grant);

/* The runs that held the grant. The result is kept until held_grants_free(). */
const struct run_evidence *held_grants_evidence(struct held_grants *held,
                                                const struct run_table *runs, size_t grant);

/* Those of them that began after `time`, and come after `position` in the table. */
struct run_evidence held_grants_evidence_after(const struct held_grants *held,
                                               const struct run_table *runs, size_t grant,
                                               int64_t time, uint32_t position);

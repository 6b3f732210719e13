/* Putting a run's records in the order in which they happened, for rules about a series of steps.
 */
#pragma once

#include "query/audit/rule.h"

/* Sorts `const struct event`s by time, except where their source's `seq` says otherwise. */
void sequence_sort(GPtrArray *records);

/* The run's records of one kind, or with KIND_UNKNOWN of any, sorted so. The model's and the log's
 * own are left out. The array is the caller's. */
GPtrArray *sequence_of(const struct run *run, enum kind kind);

/* A table from texts, which it borrows, to the GPtrArrays that group_add() fills. */
GHashTable *groups_new(void);
void group_add(GHashTable *groups, const char *name, const void *member);

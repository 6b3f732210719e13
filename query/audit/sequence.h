/* Putting a run's records in the order in which they happened, for rules that follow a story. */
#pragma once

#include "query/audit/rule.h"

/* Sorts `const struct event`s by time, except where their source's `seq` says otherwise. */
void sequence_sort(GPtrArray *records);

/* The run's records of one kind, or with KIND_UNKNOWN of any, sorted so. The model's and the log's
 * own are left out. The array is the caller's. */
GPtrArray *sequence_of(const struct run *run, enum kind kind);

/* Where a record stands against a time that is read on the clock of `clock`'s source. */
enum order order_to_time(const struct event *record, int64_t time, const struct event *clock,
                         int64_t skew);

/* A table from texts, which it borrows, to the GPtrArrays that group_add() fills. */
GHashTable *groups_new(void);
void group_add(GHashTable *groups, const char *name, const void *member);

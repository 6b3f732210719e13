/* Finds the tasks that started and never ended, in bounded memory however many there are. */
#pragma once

#include "query/history.h"

struct unended_task {
    const char *task, *tenant, *source; /* the last two may be NULL */
    uint64_t index;                     /* of its start */
    int64_t started;
    int64_t deadline; /* INT64_MAX if it has none */
};

typedef struct unended Unended;

struct unended *unended_new(void);
void unended_free(struct unended *unended);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unended, unended_free)

/* Takes attributed starts, with TASK_BOUNDS_FIELDS. */
void unended_add_start(struct unended *unended, const struct event *start, int64_t deadline);

struct unended_counts {
    uint64_t listed;  /* overdue, or with no deadline */
    uint64_t running; /* still within their deadline */
};

/* Call it once, after the last start. It looks for ends in the whole history, since one may have
 * come before its start. */
MUST_CHECK bool unended_finish(struct unended *unended, struct history *history, int64_t now,
                               struct unended_counts *counts, GError **error);

/* The task is lent for the call. False ends the visit. */
typedef bool unended_visitor(const struct unended_task *task, void *context);

/* Visits the listed ones in log order. */
MUST_CHECK bool unended_visit(struct unended *unended, unended_visitor *visit, void *context,
                              GError **error);

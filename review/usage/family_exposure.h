/* What each family of tasks read. Planted text travels with a delegation, in either direction and
 * across templates, so a run is exposed to whatever its relatives had read. */
#pragma once

#include "query/history.h"

typedef struct kin Kin;

MUST_CHECK struct kin *kin_load(struct history *history, GError **error);
void kin_free(struct kin *kin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kin, kin_free)

/* Shows `visit` the first evidence records of the task's family, if it has any relative. */
void kin_visit_evidence(const struct kin *kin, const char *task,
                        void (*visit)(const struct event *record, void *context), void *context);

/* What each family of tasks read; a family is the tasks that descend from one task. Injected text
 * can travel with a delegation, in either direction and across templates, so a run counts as
 * exposed to whatever its relatives had read. */
#pragma once

#include "query/history.h"

typedef struct family_exposure FamilyExposure;

MUST_CHECK struct family_exposure *family_exposure_load(struct history *history, GError **error);
void family_exposure_free(struct family_exposure *exposure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FamilyExposure, family_exposure_free)

/* Shows `visit` the first evidence records of the task's family, if it has any relative. Returns
 * false if a limit may have left some out. */
bool family_exposure_visit_evidence(const struct family_exposure *exposure, const char *task,
                                    void (*visit)(const struct event *record, void *context),
                                    void *context);

/* Whether it is an enforcement point's evidence of content that nobody vouched for. */
bool is_untrusted_evidence(const struct event *record);

/* Whether the log holds any such record. */
bool family_exposure_has_untrusted(const struct family_exposure *exposure);

struct untrusted_read {
    int64_t time; /* INT64_MAX if there was none */
    uint64_t record;
    enum component component;
};

/* The earliest such record of the run or its family. */
struct untrusted_read first_untrusted_read(const struct family_exposure *exposure,
                                           const struct run *run);

/* Whether the action surely came first. */
bool precedes_read(const struct event *action, struct untrusted_read read);

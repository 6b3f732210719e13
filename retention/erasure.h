/* Erasing records on request. erasure_run() does it in these steps:
 *
 * 1. Select all the records before removing any, since a task's start attributes later records.
 *    Records under a hold (holds.h) and the log's own are spared.
 * 2. Describe the erasure in a log.erase record that names nobody who is erased.
 * 3. Append that record and put tombstones in the records' places: store/removal/removal.h.
 * 4. Drop the sinks' error messages, which may quote a record, and count the copies in sinks. */
#pragma once

#include "query/author.h"
#include "query/log_reader.h"

/* One condition of the request, as it was typed. The log keeps the flag and a digest of the value.
 */
struct erasure_term {
    const char *flag, *value;
};

/* Selects the records that match the reader's filter and, if there are subjects, mention one. */
struct erasure_request {
    const char *const *subjects; /* people or leaked values, ending in NULL */
    bool partial;                /* a subject also counts inside a longer word */
    const GArray *terms;         /* struct erasure_term: the subjects and the filter's conditions */
    struct author author;
    bool confirmed; /* otherwise nothing changes: a dry run */
};

/* What was erased, or would be. */
typedef struct erasure {
    bool confirmed, by_subject;
    GArray *ranges;               /* the indexes of those records */
    uint64_t by_kind[KIND_COUNT]; /* what is selected; the log. kinds among them are spared */
    uint64_t held, own;           /* spared: under a hold, and of log. kinds */
    uint64_t partial;             /* not selected, since the subject is only inside a longer word */
    GHashTable *principals;       /* a set: the first few principals of the erased records */
    int64_t incomplete_tasks;     /* that lose some records but keep others */
    bool in_aliases;              /* the aliases file still names someone who was asked for */
    json_t *copies;               /* an array of {"sink", "records"}: what was already forwarded */
    int64_t record;               /* the index of the first log.erase record, or -1 */
} Erasure;

/* Start with `g_auto(Erasure) erasure = { 0 };`. A confirmed request needs a reader that is open
 * for writing, with the lock. The reader is left without its history. */
MUST_CHECK bool erasure_run(struct erasure *erasure, struct log_reader *log,
                            const struct erasure_request *request, GError **error);
void erasure_clear(struct erasure *erasure);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Erasure, erasure_clear)

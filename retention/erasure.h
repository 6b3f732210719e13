/* Erasing records on request, from one log:
 *
 * 1. Select all the records before removing any, since a task's start attributes later records.
 *    Records under a hold (holds.h) and the log's own are spared.
 * 2. Describe the erasure in a log.erase record that names nobody who is erased.
 * 3. Append that record and put tombstones in the records' places: store/removal/removal.h.
 * 4. Drop the sinks' error messages, which may quote a record, and count the copies in sinks. */
#pragma once

#include "query/author.h"
#include "query/investigate/subject.h"
#include "query/log_reader.h"
#include "retention/clock_check.h"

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
    struct cutoff until;         /* the age that the filter asks for, if any */
    GTimeSpan minimum;           /* the minimum retention, or 0: see erasure_select() */
    struct author author;
    bool confirmed; /* otherwise nothing changes: a dry run */

    /* For a log whose records are on their way to another. */
    const struct log_reader *keeper; /* a log whose holds bind this one, or NULL */
    const uint64_t *unsent; /* NULL, or by component, the first index that is not delivered */
};

struct undelivered {
    int64_t count, time, until;
};

/* What was erased, or would be. */
typedef struct erasure {
    bool applied, by_subject;
    GArray *ranges;               /* the indexes of those records */
    uint64_t by_kind[KIND_COUNT]; /* what is selected; the log. kinds among them are spared */
    uint64_t held, own;           /* spared: under a hold, and of log. kinds */
    uint64_t young;               /* selected, though within the minimum retention */
    uint64_t partial;             /* not selected, since the subject is only inside a longer name */
    uint64_t pruned;              /* which could not be searched; 0 for an outbox or a spool */
    uint64_t own_by_part[KIND_COUNT]; /* log. records with part of the name, such as a login */
    struct undelivered undelivered[COMPONENT_COUNT]; /* the receiver gets a gap in their place */
    GHashTable *senders;            /* a set: the tokens that brought the erased records */
    struct incomplete_tasks *tasks; /* that lose some records but keep others */
    json_t *restraints;             /* see erased_restraints.h */
    bool in_aliases;                /* the aliases file still names someone who was asked for */
    json_t *facts;                  /* for the log.erase record */
    json_t *copies; /* an array of {"sink", "records"}: what was already forwarded */
    int64_t record; /* the index of the first log.erase record, or -1 */
} Erasure;

/* Steps 1 and 2. Start with `g_auto(Erasure) erasure = { 0 };`. It is ERROR_INPUT if a hold or the
 * clock is in doubt. So it is if records within the minimum retention would go, unless the request
 * names whose they are: a subject, a principal or a task. */
MUST_CHECK bool erasure_select(struct erasure *erasure, const struct log_reader *log,
                               const struct erasure_request *request, GError **error);

/* Steps 3 and 4, or for a dry run only the count. A confirmed request needs a reader that is open
 * for writing, with the lock. The reader is left without its history. */
MUST_CHECK bool erasure_apply(struct erasure *erasure, struct log_reader *log,
                              const struct erasure_request *request, GError **error);

void erasure_clear(struct erasure *erasure);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Erasure, erasure_clear)

/* All the request's subjects, in the reader's spellings. It borrows from the reader. */
struct subject *erasure_subject(const struct log_reader *log,
                                const struct erasure_request *request);

enum erasure_place_type {
    PLACE_LOG,
    PLACE_OLD_OUTBOX, /* an earlier release's, which is a log */
    PLACE_OUTBOX,
    PLACE_SPOOL,
};

/* One place on this machine that an erasure went to. */
struct erasure_place {
    enum erasure_place_type type;
    char *path;
    struct erasure erasure;
    GError *failure; /* why it may still hold the records, or NULL */
};

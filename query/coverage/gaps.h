/* Gaps: where the log is known to be incomplete, and which query results that affects. */
#pragma once

#include "query/history.h"

enum gap_type {
    GAP_SEQ,       /* numbers are missing from a source's `seq` */
    GAP_DECLARED,  /* a source said that it lost events */
    GAP_REFUSED,   /* input was refused, at that time */
    GAP_SILENCE,   /* takes a scan of the log to find: see silence.h */
    GAP_REMOVED,   /* tasks of that period lost records to `cause`: prune or erase */
    GAP_PRUNED,    /* records of that period were pruned: see pruned.h */
    GAP_SAMPLED,   /* a source sent only a `share` of its traces */
    GAP_TRUNCATED, /* a trace of `task` was not read whole, for its "size" or a "cycle" */
    GAP_TYPE_COUNT,
};

struct gap {
    enum gap_type type;
    enum component component;    /* unknown unless there is just one */
    int64_t time, until;         /* both included; `time` is INT64_MIN if it has no beginning */
    const char *source, *tenant; /* NULL where it may be any */
    const char *sender, *cause;  /* of refused input; either may be NULL */
    const char *principal;       /* likewise: a gap_principal_digest(), or NULL for anyone */
    int64_t first_seq;           /* of a GAP_SEQ */
    const char *counter;         /* its name, or NULL; not to be shown without a `count` */
    int64_t count;               /* of lost events; 0 when unknown */
    int64_t index;               /* of the record that reports it; negative if none does */
    bool ongoing;                /* a silence that has not ended */
    GHashTable *tasks; /* of a removal: a set of their digests, or NULL where it may be any */
    const char *task;  /* or NULL */
    double share;      /* the lowest that was stated */
    uint64_t merged;   /* how many gaps gap_merge() has put into this one */
};

/* Optional attrs of a log.reject record: whose events it counts, and that they had several sources.
 */
#define REJECT_PRINCIPAL "principal_digest"
#define REJECT_SOURCES "sources"

/* The caller frees it. */
char *gap_principal_digest(struct digester *digester, const char *principal);

typedef struct gaps Gaps;

/* Loads every `seq` gap, declared gap, refusal, removal and sampled source. A look-up then takes
 * logarithmic time for each gap in its period. */
MUST_CHECK struct gaps *gaps_load(struct record_source *source, GError **error);

/* The same for the reader of one tenant, from the source of all. A gap of no tenant may be theirs
 * or another's, so only its type and period are kept. */
MUST_CHECK struct gaps *gaps_load_for_tenant(struct record_source *source, const char *tenant,
                                             GError **error);
void gap_hide_details(struct gap *gap);

void gaps_free(struct gaps *gaps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gaps, gaps_free)

/* The counters that the `seq` gaps came from. */
const struct counters *gaps_counters(const struct gaps *gaps);

/* These return `const struct gap`s in order of time. The array is the caller's; the gaps last as
 * long as `gaps`. */

/* The gaps that match a filter. That includes event sources that are absent from a result, since
 * all their events may have been lost. Only the filter's period and its conditions on the `applied`
 * fields are used. */
GPtrArray *gaps_matching(const struct gaps *gaps, const struct filter *filter, field_set applied);

/* The gaps of any event source during a run of this tenant, which may be NULL, but as
 * gaps_keep_counters() leaves them. Removals are left to gaps_add_removals(). Sampling is left out
 * here and below, since it drops whole traces. */
GPtrArray *gaps_during(const struct gaps *gaps, const struct run *run, const char *tenant);

/* The counters of the harnesses that reported some tasks. Start with `g_auto(TaskCounters) counters
 * = { 0 };`, and add each task's records, which need GAP_RUN_FIELDS. */
typedef struct task_counters {
    GHashTable *names;
    bool has_unnumbered_task;
} TaskCounters;

/* True if a harness numbered the record. Where none of a task's is, set `has_unnumbered_task`. */
bool task_counters_add(struct task_counters *counters, const struct event *record);
void task_counters_add_run(struct task_counters *counters, const struct run *run);
void task_counters_clear(struct task_counters *counters);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TaskCounters, task_counters_clear)

/* Takes the holes in other machines' counters out of a list. It takes none if there is a task that
 * no harness numbered, since all of its harness's events may be in any of them. */
void gaps_keep_counters(GPtrArray *list, const struct task_counters *counters);

/* Adds the removals that took records of a task of that period, unless `found` has them. */
void gaps_add_removals(const struct gaps *gaps, const char *task, struct period period,
                       GPtrArray *found);

/* The gaps of the run's own event sources and counters while it ran, and the removals that affected
 * it. Its records need GAP_RUN_FIELDS. */
GPtrArray *gaps_touching_run(const struct gaps *gaps, const struct run *run);

#define GAP_RUN_FIELDS                                                              \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_SOURCE) | \
     FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_SENDER) | FIELD_BIT(FIELD_EXPIRES) | \
     FIELD_BIT(FIELD_ATTRS))

/* All that a gap can be selected by. */
#define GAP_FILTER_FIELDS                                                             \
    (FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_COMPONENT) | \
     FIELD_BIT(FIELD_SENDER))

/* From a run's first record to its last; without an end, on to its expiry, or for ever. */
struct period run_period(const struct run *run);

bool gap_overlaps(const struct gap *gap, struct period period);

/* Adds to `list` pointers to the matching elements of `others`, an array of struct gap. */
void gaps_add_matching(GPtrArray *list, const GArray *others, const struct filter *filter,
                       field_set applied);

/* Widens `all`, which starts zeroed, to stand for a further gap of the same type and source. */
void gap_merge(struct gap *all, const struct gap *gap);

/* A total order, by time first. */
int gap_compare(const struct gap *left, const struct gap *right);
int gap_pointers_by_time(const void *left, const void *right); /* the same, for sorting */

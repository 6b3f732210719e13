/* The requests that a template's runs were denied. Agents choose these, so they are kept within a
 * budget; those past it are only counted. */
#pragma once

#include "event/template.h"
#include "query/history.h"
#include "review/tally.h"

/* What must be read of each record. */
#define DENIAL_FIELDS                                                                     \
    (FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_TRUST) | \
     FIELD_BIT(FIELD_DIGEST) | FIELD_BIT(FIELD_SEQ) | FIELD_BIT(FIELD_SOURCE) |           \
     FIELD_BIT(FIELD_STATE) | FIELD_BIT(FIELD_TENANT))

enum {
    DENIAL_BUDGET_BYTES = 32 << 20, /* for all the templates of a review together */
    NAMED_TARGETS_MAX = 16,
    WIDEN_MIN_DAYS = 3,
};

/* What a denial can say about the template, in the order in which the reasons apply. */
enum standing {
    STANDING_RATCHET, /* denied by a transition, or after one */
    STANDING_AUTHORITY,
    STANDING_OUTSIDE, /* nothing in `eligible` covers it */
    STANDING_ELIGIBLE,
    STANDING_COUNT,
};

/* The resources, or the recipients, that a candidate's requests named. */
struct targets {
    GHashTable *named;    /* a set of at most NAMED_TARGETS_MAX texts */
    struct tally unnamed; /* runs that asked for another, or for one that no pattern can name */
};

/* Denials for want of a grant, in ended runs, that share an operation, an effect and an entry of
 * `eligible`. One new grant could answer them. */
struct candidate {
    const struct grant *eligible;
    char *operation;
    enum effect effect;
    struct tally runs;
    int64_t days[WIDEN_MIN_DAYS]; /* the first few different UTC days */
    size_t day_count;
    struct targets resources, recipients;
};

/* One distinct request. Absent texts are NULL. */
struct denial {
    char *operation;
    enum effect effect;
    char *resource; /* without its query */
    char *recipient;
    enum standing standing; /* the first that any of its denials had */
    bool is_granted;        /* the newest version covers it */
    bool is_unlisted;       /* it stands for many requests, and has no texts */
    uint64_t count;
    struct tally runs;
    const struct candidate *candidate; /* or NULL */
};

struct denials {
    const struct template *newest;
    size_t *budget;                         /* shared, and valid only while denials are added */
    struct tally runs;                      /* all of them, denied or not */
    GHashTable *requests;                   /* struct denial, under keys that sort by operation */
    GHashTable *candidates;                 /* struct candidate, likewise */
    struct denial unlisted[STANDING_COUNT]; /* those past the budget */
};

void denials_init(struct denials *denials, const struct template *newest, size_t *budget);
void denials_clear(struct denials *denials);

/* Called for each run of the template, denied or not, before its denials are added. */
void denials_begin_run(struct denials *denials, const struct run_mark *mark, const struct run *run);

/* `ratchet_time` is that of the run's first transition, or INT64_MAX. */
void denials_add(struct denials *denials, const struct run_mark *run, const struct action *action,
                 int64_t ratchet_time);

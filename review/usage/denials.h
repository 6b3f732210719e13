/* The requests that a template's runs were denied. Agents control these, so they are stored within
 * a memory budget; those beyond it are only counted. */
#pragma once

#include "policy/grant_index.h"
#include "query/history.h"
#include "review/patterns/common_pattern.h"
#include "review/usage/askers.h"
#include "review/usage/cohort.h"
#include "review/usage/denial_causes.h"

/* What must be read of each record. */
#define DENIAL_FIELDS                                                                     \
    (FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_TRUST) | \
     FIELD_BIT(FIELD_DIGEST))

enum {
    DENIAL_BUDGET_BYTES = 112 << 20 /* for all the templates of a review together */
};

/* Why a request was denied, as far as widening is concerned. The first that applies is used, and
 * only the last can lead to a proposal. */
enum denial_category {
    DENIAL_FORBIDDEN, /* by an entry of `deny` */
    DENIAL_RATCHET,   /* denied by a transition, or after one */
    DENIAL_AUTHORITY,
    DENIAL_NOT_ELIGIBLE, /* nothing in `eligible` covers it */
    DENIAL_ELIGIBLE,
    DENIAL_CATEGORY_COUNT,
};

/* The first time that one run was denied one request. */
struct denied_request {
    uint64_t targets[SIDE_COUNT]; /* name_hash(), or 0 for one that no list can name */
    int64_t time;
    uint64_t record;
    guint member; /* of the cohort */
};

/* A candidate for a widening: the denials for lack of a grant, in ended runs, that share an
 * operation, an effect and an entry of `eligible`. One new grant could cover them. */
struct candidate {
    const struct grant *eligible;
    char *operation;
    enum effect effect;
    bool is_of_commands; /* its names of resources are those of a shell's commands */
    struct run_count runs;
    GArray *denied_requests;       /* struct denied_request */
    GHashTable *names[SIDE_COUNT]; /* the targets' strings; those that recur are kept first */
};

/* One distinct request. Absent strings are NULL. */
struct denial {
    char *operation;
    enum effect effect;
    char *resource; /* without its query, and with any variable that `eligible` has for it */
    char *recipient;
    char *command;             /* of a shell's program */
    char *rule;                /* the first entry of `deny` that forbade it */
    const struct grant *spent; /* of the newest version, whose budget a denial named; or NULL */
    struct askers askers;
    enum denial_category category; /* the lowest among its denials */
    bool is_granted;               /* the newest version covers it */
    bool is_unlisted;              /* it stands for many requests, and has no strings */
    uint64_t count;
    struct run_count runs;
    uint64_t limit_count;   /* the part that was for a spent budget */
    uint64_t ratchet_count; /* the part that was by a ratchet or after one */
    struct run_count ratchet_runs;
    const struct candidate *candidate; /* or NULL */
};

struct denials {
    const struct template *newest;
    struct grant_index *index; /* of the newest; borrowed */
    size_t *budget;            /* shared, and valid only while denials are added */
    size_t listed_bytes;       /* what `requests` has taken of it */
    struct cohort cohort;
    struct {
        uint64_t serial;      /* of the cohort's last member */
        GArray *requested;    /* uint64_t: a hash of each of its denied requests */
        unsigned new_entries; /* how many candidates and target names it has added */
    } current;
    GHashTable *requests;   /* struct denial, under keys that sort by operation */
    GHashTable *candidates; /* struct candidate, likewise */
    struct denial unlisted[DENIAL_CATEGORY_COUNT]; /* those past the budget */
};

void denials_init(struct denials *denials, const struct template *newest, struct grant_index *index,
                  size_t *budget);
void denials_clear(struct denials *denials);

/* Called for each run of the template that counts as failed or successful, denied or not, before
 * its denials are added. */
void denials_begin_run(struct denials *denials, const struct run_mark *mark, const struct run *run,
                       const struct family_exposure *exposure);

/* `ratchet_time` is that of the run's first transition, or INT64_MAX. */
void denials_add(struct denials *denials, const struct run_mark *run, struct denial_cause cause,
                 const struct task_folders *folders, int64_t ratchet_time);

/* What a grant would list for the denial: its resource, or else its command. May be NULL. */
const char *denial_target(const struct denial *denial);

/* Sums up some resources, or some recipients, as a short list of patterns with the runs that needed
 * each. Drafts, narrowings and the search for suspect runs all generalise through it. */
#pragma once

#include "review/patterns/common_pattern.h"
#include "review/usage/run_table.h"

struct target {
    char *pattern;
    struct location parts; /* of the pattern */
    char *sample;          /* one of the names that it stands for; NULL if it is one itself */
    struct run_set runs;
    struct run_set vouched; /* those of them with a vouched use */
};

/* Zeroed to start, but for the first two members. */
struct targets {
    enum side side;
    bool keeps_usual_apart;    /* rare names form no pattern with usual ones, and so stay rare */
    uint32_t run_count;        /* of the table, as far as it is known */
    GHashTable *by_key;        /* struct target, by its name or its group_key() */
    unsigned groupings;        /* bit n: some key is of grouping n */
    struct target *last_group; /* the latest to be used, which is tried first */
    size_t bytes;
    guint shrunk_size; /* how many were left when it was last shortened */
    bool is_given_up;  /* they were too varied for a list, and it holds none */
};

struct target_use {
    uint32_t run;    /* or NO_RUN */
    bool is_vouched; /* something speaks against an attacker having asked for it */
};

void targets_clear(struct targets *targets);

/* Adds one logged name. False if no pattern can safely name it. */
bool targets_add(struct targets *targets, const struct location *name, struct target_use use);

/* Adds a pattern that we made, which may hold wildcards in its path. */
void targets_add_pattern(struct targets *targets, const char *pattern, struct target_use use);

/* The names in a field: each address of a list of mailboxes, or else the text itself. For
 * g_strfreev(). */
char **target_names(enum side side, const char *text);

struct generalisation {
    uint32_t since;  /* as in struct need */
    double budget;   /* the share of runs that the list may break */
    bool only_reads; /* the targets are resources that were only read */
};

/* A copy in which patterns replace the groups that keep gaining names, until the list is within its
 * budget or no such group is left. */
struct targets targets_generalise(const struct targets *targets, const struct run_table *runs,
                                  struct generalisation how);

/* Each `struct target`, sorted by pattern. The caller frees the array. */
GPtrArray *targets_sorted(const struct targets *targets);

/* Appends a `struct need` for each. */
void targets_list_needs(const struct targets *targets, uint32_t since, GArray *needs);

/* pattern_for_any_date() at the time of the target's last run. A name that holds the date of its
 * run will hold another next year, though the history cannot show it. */
char *target_for_any_date(const struct target *target, const struct run_table *runs);

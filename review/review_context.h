/* Everything that a review is computed from, as of one size of the log. `review` and every decision
 * go through here, so what can be approved is exactly what a review shows. */
#pragma once

#include "query/log_reader.h"
#include "review/decide/decision.h"

struct review_context {
    struct record_source *whole;
    struct record_source *past; /* NULL when the whole snapshot is reviewed */
    struct aliases *aliases;    /* NULL unless the reader's were not the log's own */
    struct history *history;
    struct registry *registry;
    GArray *decisions;
    GHashTable
        *decisions_by_template; /* a GArray for each registered one, which borrows from those */
    json_t *checkpoint;         /* {"origin", "size", "root"} */
    int64_t now;                /* for a past size, when the log outgrew it */
    GPtrArray *assessments;     /* struct assessment */
    const char *log_folder;     /* the caller may set it: see struct review */
};

typedef struct review_context ReviewContext;

/* Borrows the reader, and reads only the first `size` records of its log. It always applies the
 * log's own aliases, so that a decision rests on the same people as its review. */
MUST_CHECK struct review_context *review_context_new(const struct log_reader *log, uint64_t size,
                                                     GError **error);

/* The same for all the logs of a cluster. */
MUST_CHECK struct review_context *review_context_for_cluster(const struct log_reader *cluster,
                                                             GError **error);

void review_context_free(struct review_context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReviewContext, review_context_free)

/* What the runs of all templates did. It belongs to the context. */
MUST_CHECK const struct usages *review_context_usages(struct review_context *context,
                                                      struct review_options options,
                                                      GError **error);

/* Which templates to review. */
struct review_choice {
    const char *const *names; /* ending in NULL; all if there are none */
    const char *owner;        /* or NULL */
};

/* A `struct review` of each, by name. The caller frees the array, but the reviews belong to the
 * context. An unknown name or owner is ERROR_USAGE. */
MUST_CHECK GPtrArray *review_context_review(struct review_context *context,
                                            struct review_choice choice,
                                            struct review_options options, GError **error);

/* A proposal or an alternative, with its review. Both belong to the context. */
struct found_proposal {
    const struct review *review;
    const struct proposal *proposal; /* NULL if a review now does not make it */
};

/* A `struct found_proposal` for each `struct proposal_id`. */
MUST_CHECK GArray *review_context_find(struct review_context *context,
                                       const struct proposal_id *ids, size_t count, GError **error);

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
    json_t *checkpoint;     /* {"origin", "size", "root"} */
    GPtrArray *usages;      /* of every template, by name; NULL until a review needs them */
    const char *log_folder; /* the caller may set it: see struct review */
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

/* A `struct review` of each of the `names`, which end in NULL, or of every template if there are
 * none. They take earlier decisions into account, and borrow from the context. An unknown name is
 * ERROR_USAGE. */
MUST_CHECK GPtrArray *review_context_assess(struct review_context *context,
                                            const char *const *names, struct review_options options,
                                            GError **error);

/* Replays each proposal, and withholds any that would have broken a successful run. No proposal may
 * be shown or decided on before this. */
MUST_CHECK bool review_context_replay(struct review_context *context, struct review *const *reviews,
                                      size_t count, GError **error);

/* Assesses, replays, and adds the warnings. */
MUST_CHECK GPtrArray *review_context_review(struct review_context *context,
                                            const char *const *names, struct review_options options,
                                            GError **error);

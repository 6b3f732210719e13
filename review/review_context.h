/* All that reviews of a log rest on, read at one size of it. `review` and every decision go through
 * here, so what can be approved is exactly what a review shows. */
#pragma once

#include "review/decide/decision.h"

struct review_context {
    struct record_source *whole,
        *past; /* `past` is NULL when the docket is of the whole snapshot */
    struct aliases *aliases;
    struct history *history;
    struct registry *registry;
    GArray *decisions;
    json_t *checkpoint;     /* {"origin", "size", "root"} */
    GPtrArray *usages;      /* of every template, by name; NULL until a review needs them */
    const char *log_folder; /* the caller may set it: see struct review */
};

typedef struct review_context ReviewContext;

/* Borrows the snapshot, and reads only its first `size` records. Takes the aliases. */
MUST_CHECK struct review_context *review_context_new(struct snapshot *snapshot, uint64_t size,
                                                     struct aliases *aliases, GError **error);

/* The same over a source that it borrows, such as a cluster. Takes the checkpoint. */
MUST_CHECK struct review_context *review_context_for_source(struct record_source *source,
                                                            json_t *checkpoint, GError **error);

void review_context_free(struct review_context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReviewContext, review_context_free)

/* A `struct review` of each of the `names`, which end in NULL, or of every template if there are
 * none. They heed decisions, and borrow from the docket. An unknown name is ERROR_USAGE. */
MUST_CHECK GPtrArray *review_context_assess(struct review_context *context,
                                            const char *const *names, struct review_options options,
                                            GError **error);

/* Replays each proposal, and withholds any that would have broken a successful run. No proposal may
 * be shown or decided on before this. */
MUST_CHECK bool review_context_replay(struct review_context *context, struct review *const *reviews,
                                      size_t count, GError **error);

/* Judges, replays, and adds the warnings. */
MUST_CHECK GPtrArray *review_context_review(struct review_context *context,
                                            const char *const *names, struct review_options options,
                                            GError **error);

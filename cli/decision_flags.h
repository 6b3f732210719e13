/* What the commands that review and decide have in common. */
#pragma once

#include "cli/args.h"
#include "review/decide/decide.h"

extern const struct flag threshold_flags[]; /* --min-runs, --min-days, --count-unknown */
extern const struct flag decider_flags[];   /* --by, --why */

/* Overrides those of the options that the command line gives. */
MUST_CHECK bool read_thresholds(const struct args *args, struct review_options *options,
                                GError **error);

/* An id, whose options the command line may override. */
MUST_CHECK bool read_proposal_id(const struct args *args, const char *text, struct proposal_id *id,
                                 GError **error);

/* A docket of the log's first `size` records, under the log's own aliases, so that a decision rests
 * on the same people as the review did. */
MUST_CHECK struct review_context *review_context_open(const struct args *args,
                                                      const struct store *store,
                                                      struct snapshot *snapshot, uint64_t size,
                                                      GError **error);

/* The log, with its journal locked until deciding_clear(). */
struct deciding {
    struct store *store;
    struct admin_lock *lock;
    struct snapshot *snapshot;
    struct decision_txn txn;
};

enum occasion {
    ON_PROPOSAL,
    ON_ROLLBACK, /* --by defaults to the OS user */
    ON_MERGE,    /* the log need not exist yet */
};

/* Start with `g_auto(Deciding) deciding = { 0 };`. */
MUST_CHECK bool deciding_open(struct deciding *deciding, const struct args *args,
                              enum occasion occasion, GError **error);
MUST_CHECK bool deciding_commit(struct deciding *deciding, GError **error);
void deciding_clear(struct deciding *deciding);

typedef struct deciding Deciding;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Deciding, deciding_clear)

/* As failure(), but an ERROR_INPUT is printed here, and is a finding. */
enum status refusal_or_failure(GError **error);

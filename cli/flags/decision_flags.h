/* The flags of the commands that review, decide or remove. */
#pragma once

#include "cli/args.h"
#include "review/decide/decision_txn.h"

extern const struct flag threshold_flags[]; /* those of struct review_options */
extern const struct flag decider_flags[];   /* --by, --why */

/* In the unit of struct review_options. Without the flag, it is left as it is. */
MUST_CHECK bool read_max_break(const struct args *args, uint64_t *max_break, GError **error);

/* Overrides those of the options that the command line gives. */
MUST_CHECK bool read_thresholds(const struct args *args, struct review_options *options,
                                GError **error);

/* A `struct proposal_id` for each text, up to a NULL. The command line may override their options.
 */
MUST_CHECK GArray *read_proposal_ids(const struct args *args, const char *const *texts,
                                     GError **error);

/* From --by, --why and --ref. */
struct author read_author(const struct args *args);

/* As decision_txn_begin() on the log of --log. A decision must say who made it. */
MUST_CHECK bool begin_decision_txn(struct decision_txn *txn, const struct args *args,
                                   const struct author *author, enum store_mode mode,
                                   GError **error);

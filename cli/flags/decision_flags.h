/* The flags of the commands that review, decide or remove. */
#pragma once

#include "cli/args.h"
#include "review/decide/decision_txn.h"

extern const struct flag threshold_flags[]; /* --min-runs, --min-days, --count-unknown */
extern const struct flag decider_flags[];   /* --by, --why */

/* Overrides those of the options that the command line gives. */
MUST_CHECK bool read_thresholds(const struct args *args, struct review_options *options,
                                GError **error);

/* An id, whose options the command line may override. */
MUST_CHECK bool read_proposal_id(const struct args *args, const char *text, struct proposal_id *id,
                                 GError **error);

/* From --by, --why and --ref. */
struct author read_author(const struct args *args);

/* As decision_txn_begin() on the log of --log. A decision must say who made it. */
MUST_CHECK bool begin_decision_txn(struct decision_txn *txn, const struct args *args,
                                   const struct author *author, enum store_mode mode,
                                   GError **error);

/* Which sources are expected to report: [coverage] in the configuration, --expect and --silence. */
#pragma once

#include "cli/args.h"
#include "query/coverage/answer_gaps.h"
#include "query/coverage/silence.h"
#include "query/log_reader.h"

/* --config. */
extern const struct flag expectation_flags[];

/* The names are allocated in the arena. */
MUST_CHECK bool expectation_read(struct expectation *expectation, const struct args *args,
                                 struct redactor *redactor, struct arena *memory, GError **error);

/* Fills in `gaps->expected`. A broken configuration must not keep an investigator from the log, so
 * it is only a warning, unless --config named the file. */
MUST_CHECK bool expect_sources(struct output *out, struct answer_gaps *gaps,
                               const struct log_reader *reader, const struct args *args,
                               GError **error);

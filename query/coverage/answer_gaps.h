/* All the gaps that one answer must name. */
#pragma once

#include "cli/log_flags.h"
#include "query/coverage/silence.h"
#include "query/coverage/truncations.h"

/* --config. */
extern const struct flag expectation_flags[];

struct answer_gaps {
    GPtrArray *list; /* of const struct gap, in order of time */
    /* What those point into. */
    struct gaps *loaded;
    GArray *found;
    struct arena memory;
};

/* Start with `g_auto(AnswerGaps) gaps = { 0 };`. Selects as gaps_matching() does, and also finds
 * pruned periods and the silences of the sources that the configuration expects. */
MUST_CHECK bool answer_gaps_load(struct answer_gaps *gaps, const struct log_reader *reader,
                                 const struct args *args, const struct filter *filter,
                                 field_set applied, GError **error);

/* Borrows them. */
void answer_gaps_add(struct answer_gaps *gaps, const struct truncations *truncations);
void answer_gaps_clear(struct answer_gaps *gaps);

typedef struct answer_gaps AnswerGaps;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AnswerGaps, answer_gaps_clear)

/* From [coverage], --expect and --silence. The names lie in the arena. */
MUST_CHECK bool expectation_read(struct expectation *expectation, const struct args *args,
                                 struct redactor *redactor, struct arena *memory, GError **error);

/* All the coverage gaps that one answer must mention. */
#pragma once

#include "query/coverage/silence.h"
#include "query/investigate/timeline.h"
#include "query/log_reader.h"

/* Start with `g_auto(AnswerGaps) gaps = { 0 };`, fill in `expected`, and call one function below.
 */
typedef struct answer_gaps {
    /* The sources whose silence is a gap; without any, it may stay zeroed. Its strings may be in
     * `memory`. */
    struct expectation expected;
    GPtrArray *list; /* the result: each a const struct gap, in order of time */
    /* What the list points into. */
    struct gaps *loaded;
    GArray *found;
    struct arena memory;
} AnswerGaps;

void answer_gaps_clear(struct answer_gaps *gaps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AnswerGaps, answer_gaps_clear)

/* Selects as gaps_matching() does, and also finds pruned periods and silences. */
MUST_CHECK bool answer_gaps_load(struct answer_gaps *gaps, const struct log_reader *reader,
                                 const struct filter *filter, field_set applied, GError **error);

/* For a listing of the records that match the reader's filter. */
MUST_CHECK bool answer_gaps_for_records(struct answer_gaps *gaps, const struct log_reader *reader,
                                        GError **error);

/* For a sum of the actions that match it. The list borrows the truncations. */
MUST_CHECK bool answer_gaps_for_actions(struct answer_gaps *gaps, const struct log_reader *reader,
                                        const struct truncations *truncations, GError **error);

/* Leaves out the refusals of events that were for someone whom the filter rules out. The functions
 * above and below have done so for the reader's filter. */
void answer_gaps_keep_principals(struct answer_gaps *gaps, const struct log_reader *reader,
                                 const struct filter *filter);

/* For a task and its children. The list borrows from the timeline. */
MUST_CHECK bool answer_gaps_for_timeline(struct answer_gaps *gaps, const struct log_reader *reader,
                                         const struct timeline *timeline, GError **error);

/* Everything that `behalf` reports, gathered in one call. */
#pragma once

#include "query/coverage/answer_gaps.h"
#include "query/investigate/behalf.h"

typedef struct behalf_answer {
    char *principal; /* its main name, or "*" */
    char *actors;    /* those that were asked about, joined by " or "; or NULL */
    struct period period;
    struct behalf *summary;
    struct answer_gaps gaps;
    char **similar; /* from similar_find() */
    uint64_t limit; /* the caller's: how many rows of each list a report shows */
} BehalfAnswer;

/* Start with `g_auto(BehalfAnswer) answer = { 0 };`, and fill in `gaps.expected`. The principal and
 * the actors, which end in NULL, are as typed. */
MUST_CHECK bool behalf_answer_gather(struct behalf_answer *answer, const struct log_reader *reader,
                                     const char *principal, const char *const *actors,
                                     GError **error);

/* Fails if a JSON document or a page of `limit` rows, which is built whole, would pass the source's
 * memory limit. */
MUST_CHECK bool behalf_answer_check_memory(const struct behalf_answer *answer,
                                           const struct record_source *source, GError **error);

void behalf_answer_clear(struct behalf_answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BehalfAnswer, behalf_answer_clear)

bool behalf_answer_is_empty(const struct behalf_answer *answer);

#include "base/suggest.h"

#include <glib.h>
#include <string.h>

enum {
    NAME_MAX_LENGTH = 40
};

/* Edit distance in which swapping two adjacent characters, a common typo, counts as one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[NAME_MAX_LENGTH + 1][NAME_MAX_LENGTH + 1] = { { 0 } };
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const size_t replace = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != b[j - 1]);
            const size_t insert_or_drop = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(replace, insert_or_drop);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const size_t typed_length = strlen(suggestion->typed);
    const size_t length = strlen(candidate);
    if (typed_length > NAME_MAX_LENGTH || length > NAME_MAX_LENGTH)
        return;
    const size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    const size_t tolerated = length > 4 ? 2 : 1;
    if (distance <= tolerated && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

char *suggestion_phrase(const struct suggestion *suggestion)
{
    if (!suggestion->best)
        return g_strdup("");
    return g_strdup_printf("; did you mean \"%s\"?", suggestion->best);
}

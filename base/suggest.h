/* "Did you mean" hints: finds the known name that is closest to a mistyped one. */
#pragma once

#include <stddef.h>

struct suggestion {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
};

/* Start with `struct suggestion s = { .typed = word }`, and offer it every candidate. */
void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* `; did you mean "agent"?`, or an empty string. The caller frees it. */
char *suggestion_phrase(const struct suggestion *suggestion);

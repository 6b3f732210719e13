/* The patterns of filters: `*` stands for any text, and `\*` for a star. */
#pragma once

#include <stdbool.h>

/* The literal pieces between the wildcards, ending in NULL: one piece if there is no wildcard.
 * The caller frees them with g_strfreev(). */
char **wildcard_split(const char *pattern);

/* There must be at least two pieces. */
bool wildcard_matches(char *const *pieces, const char *text);

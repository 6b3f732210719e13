/* The other spellings of a name, from similar_find(), as every answer shows them. */
#pragma once

#include "report/output.h"

#define SIMILAR_HEADING "Similar names, which this answer leaves out"

/* A sentence that is not yet escaped. Where the two names differ outside ASCII, and so may print
 * alike, it also gives the code points. The caller frees it. */
char *similar_describe(const char *similar, const char *asked);

/* A section, if there are any. */
void similar_print(struct output *out, char *const *similar, const char *asked);

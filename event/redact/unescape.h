/* Decodes the escapes that can hide a secret, one layer at a time:
 *
 *     %3D %253D    \n \" \/ \x3d \u003d \075 \e    &quot; &#61; &amp;quot;
 *
 * Colour codes and invisible characters are dropped, and full-width letters, curly quotes and
 * no-break spaces become their ASCII forms. Anything else stays as it is. */
#pragma once

#include "base/bytes.h"

/* Appends the decoded text, which is never longer and need not be UTF-8. Returns false, and appends
 * nothing, if there is no escape. */
bool unescape_append(GString *out, struct bytes text);

/* Fills `origins` with the offset in `text` at which each decoded byte's escape starts, and `ends`
 * with the offset at which it ends. Both have room for the decoded text's size. */
void unescape_locate(struct bytes text, uint32_t *origins, uint32_t *ends);

enum {
    UNESCAPE_MAX_LAYERS = 6 /* JSON in JSON to this depth has 63 backslashes before a quote */
};

/* Decodes every layer in place. A marker holds the digest of this form of a secret, so that it does
 * not depend on how the secret was escaped. */
void unescape_fully(GString *text);

/* Case folding and Unicode normalisation, for comparing names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The string in lower case and composed form (NFC). Returns `text` itself if it is already so, and
 * otherwise a string in `scratch`. */
const char *spelling_fold(const char *text, GString *scratch);

/* Whether a name has the shape local@domain. */
bool spelling_is_mail_address(const char *name);

/* The canonical form of a principal: a mail address is folded, and any other name is unchanged.
 * NULL gives NULL. */
const char *spelling_of_principal(const char *name, GString *scratch);

/* Finds secrets in a string and replaces them with markers. secret_scan.h lists the built-in
 * finders, and the operator can add patterns. */
#pragma once

#include "base/error.h"
#include "event/redact/digest.h"
#include "event/redact/prefilter.h"

/* Belongs to one thread. `patterns` ends in NULL, or is NULL. Borrows the digester. */
MUST_CHECK struct secrets *secrets_new(struct digester *digester, const char *const *patterns,
                                       GError **error);
void secrets_free(struct secrets *secrets);

/* False if no built-in finder can find anything in a string with these hints. */
static inline bool hints_suggest_secret(text_hints hints)
{
    return (hints & (HINT_SEPARATOR | HINT_ESCAPE | HINT_NON_ASCII | HINT_COLON | HINT_EMPTY_PORT |
                     HINT_AT_SLASH | HINT_HOOK | HINT_LONG_TAIL)) ||
           ((hints & HINT_LONG_WORD) && (hints & HINT_NOT_HEX));
}

/* Replaces each secret in a UTF-8 string with a marker, drops the values of queries, and returns
 * whether that changed anything. Existing markers stay.
 *
 * The built-in finders read only the first 64 KiB, of which little will be stored. So call this
 * until it changes nothing: text that has moved up into their reach is then read too. */
bool secrets_replace(struct secrets *secrets, GString *text);

/* Replaces only the secrets that normalising a URL would disguise, by changing their letter case or
 * taking them for a host. The others must wait: a marker could hide a ".." or an "@" from it. */
bool secrets_replace_in_hosts(struct secrets *secrets, GString *text);

/* Replaces the keys of a known shape with "[redacted]", for a message that may quote what was typed
 * in the wrong place. Names do not count, since messages speak of tokens and passwords. The caller
 * frees the result. */
char *secrets_conceal_keys(const char *message);

/* Whether a string of any length holds a secret. A query's value is not one by itself. */
bool secrets_present(struct secrets *secrets, const char *text);

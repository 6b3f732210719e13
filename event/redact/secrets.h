/* Finds secrets in a string and replaces them with markers. The built-in patterns are the list
 * `built_in_patterns` in secrets.c, and the operator can add more. */
#pragma once

#include "base/error.h"
#include "event/redact/digest.h"
#include "event/redact/prefilter.h"

enum {
    TOKEN_FRAGMENT_SIZE = 4
};

/* Every key or token that a HINT_TOKEN pattern matches contains one of these, which the prefilter
 * looks for. A space stands for the start of a word. NULL-terminated. */
extern const char *const token_fragments[];

/* Belongs to one thread. `patterns` ends in NULL, or is NULL. Borrows the digester. */
MUST_CHECK struct secrets *secrets_new(struct digester *digester, const char *const *patterns,
                                       GError **error);
void secrets_free(struct secrets *secrets);

/* False if no built-in pattern can match a string with these hints. */
static inline bool hints_suggest_secret(text_hints hints)
{
    return (hints & (HINT_SEPARATOR | HINT_TOKEN)) ||
           ((hints & HINT_URL) && (hints & HINT_URL_SYNTAX));
}

/* Replaces each secret in a UTF-8 string with a marker, and returns whether there was any. `hints`
 * comes from prefilter_scan(). Existing markers stay, and no match spans one. */
bool secrets_replace(struct secrets *secrets, GString *text, text_hints hints);

/* Whether an attr's name says that its whole value is a secret, or content such as a prompt. */
bool attr_is_secret(const char *name, size_t name_size, const char *value, size_t value_size);

/* Recognising secrets in a text, by the built-in shapes and the operator's own patterns. */
#pragma once

#include "base/error.h"
#include "event/redact/digest.h"
#include "event/redact/text_signs.h"

enum {
    KEY_TRIGGER_SIZE = 4
};

/* Every key and token of a built-in shape holds one of these. A space stands for the start of a
 * word. Ends in NULL. */
extern const char *const key_triggers[];

/* Belongs to one thread. `patterns` ends in NULL, or is NULL. Borrows the digester. */
MUST_CHECK struct secrets *secrets_new(struct digester *digester, const char *const *patterns,
                                       GError **error);
void secrets_free(struct secrets *secrets);

/* The signs of which a text must show one to hold a built-in shape. */
static inline bool signs_suggest_secret(sign_set signs)
{
    return (signs & (SIGN_SEPARATOR | SIGN_KEY)) || ((signs & SIGN_URL) && (signs & SIGN_URL_MARK));
}

/* Puts a marker in the place of each secret in a UTF-8 text, and tells whether there was any.
 * Markers that are there already stay, and no match reaches across one. */
bool secrets_replace(struct secrets *secrets, GString *text, sign_set signs);

/* Whether an attr's name says that its whole value is secret or content. */
bool attr_is_secret(const char *name, size_t name_size, const char *value, size_t value_size);

/* Redaction: normalise, redact, cut. It runs before anything is hashed or written, and running it
 * twice changes nothing. A redactor belongs to one thread. */
#pragma once

#include "base/error.h"
#include "event/event.h"
#include "event/redact/digest.h"

enum {
    TEXT_MAX_BYTES = 2048,
    LIST_MAX_ENTRIES = 64,
};

typedef struct redactor Redactor;

/* `patterns` are the operator's own secret shapes in PCRE2 syntax, ending in NULL; it may be NULL.
 */
MUST_CHECK struct redactor *redactor_new(const struct digest_key *key, const char *const *patterns,
                                         GError **error);
void redactor_free(struct redactor *redactor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)

/* What the log would store for this text, for comparing with it. The caller frees the result. */
char *redactor_clean(struct redactor *redactor, enum field_id id, const char *text);

/* Whether redaction or the cut took something from a stored text and left a marker in its place. */
bool text_has_marker(const char *text);

/* What the log stores for any bytes sent as a text of this field. The result has no NUL after it.
 * It is `text` itself, or lasts until the redactor's next call. */
struct value redactor_apply(struct redactor *redactor, enum field_id id, const char *text,
                            size_t size);

/* The digester with this redactor's key, borrowed. */
struct digester *redactor_digester(struct redactor *redactor);

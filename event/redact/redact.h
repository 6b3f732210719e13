/* Redaction: removes secrets from a string before anything is hashed or written. The steps are:
 *
 *     1. replace the secrets that the next step would disguise with markers   secrets.c
 *     2. normalise URLs, which drops user info, query values and fragments    event/url.c
 *     3. replace every other secret with a marker                             secrets.c
 *     4. truncate to TEXT_MAX_BYTES, ending in a marker                       redact.c
 *
 * prefilter.c lets most strings skip them all, and digest.c makes the markers. An attr with a name
 * such as "password" loses its whole value: see attr_is_secret() and event/members.c.
 *
 * Redacting twice changes nothing. A redactor belongs to one thread. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "event/event.h"
#include "event/redact/digest.h"

enum {
    TEXT_MAX_BYTES = 2048,
    LIST_MAX_ENTRIES = 64,
};

typedef struct redactor Redactor;

/* `patterns` is NULL, or a NULL-terminated list of the operator's own PCRE2 patterns for
 * secrets. */
MUST_CHECK struct redactor *redactor_new(const struct digest_key *key, const char *const *patterns,
                                         GError **error);
void redactor_free(struct redactor *redactor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)

/* What the log would store for this string, for comparing with it. The caller frees the result. */
char *redactor_clean(struct redactor *redactor, enum field_id id, const char *text);

/* Whether a stored string holds a marker, because part of it was redacted or truncated. */
bool text_has_marker(const char *text);

/* Redacts arbitrary bytes that were sent as a value of this field. The result is not
 * NUL-terminated. It is `text` itself, or is valid until the redactor's next call. */
struct value redactor_apply(struct redactor *redactor, enum field_id id, const char *text,
                            size_t size);

/* Appends the marker that stands for a whole value, or the value if it is a marker already. */
void redactor_hide(struct redactor *redactor, GString *out, struct bytes value);

/* The digester with this redactor's key, borrowed. */
struct digester *redactor_digester(struct redactor *redactor);

/* What recognises secrets for this redactor, borrowed. */
struct secrets *redactor_secrets(struct redactor *redactor);

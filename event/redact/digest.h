/* Keyed digests (HMAC-SHA-256), and the markers that replace a secret or a truncated tail in a
 * string:
 *
 *     hmac-sha256:KEY:64 HEX DIGITS     [redacted:KEY:16 HEX DIGITS]     [cut:KEY:16 HEX DIGITS]
 *
 * KEY is eight hex digits that name the key. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    DIGEST_KEY_SIZE = 32
};

struct digest_key {
    uint8_t bytes[DIGEST_KEY_SIZE];
};

enum digest_form {
    DIGEST_FULL,
    MARKER_REDACTED,
    MARKER_CUT,
};

/* Belongs to one thread. OpenSSL is not touched until the first digest. */
struct digester *digester_new(const struct digest_key *key);
void digester_free(struct digester *digester);

void digest_append(struct digester *digester, GString *out, enum digest_form form,
                   const void *bytes, size_t size);

/* The first marker between `at` and `end`, and its size. Without one, `end` and 0. */
const char *marker_find(const char *at, const char *end, size_t *size);

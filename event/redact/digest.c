#include "event/redact/digest.h"

#include "base/bytes.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

enum {
    MAC_SIZE = 32,
    KEY_NAME_SIZE = 4,
    SHORT_SIZE = 8,
};

static const struct form {
    const char *opening, *closing;
    size_t size;
} forms[] = {
    [DIGEST_FULL] = { "hmac-sha256:", "", MAC_SIZE },
    [MARKER_REDACTED] = { "[redacted:", "]", SHORT_SIZE },
    [MARKER_CUT] = { "[cut:", "]", SHORT_SIZE },
};

struct digester {
    struct digest_key key;
    EVP_MAC_CTX *context;
    uint8_t key_name[MAC_SIZE];
};

struct digester *digester_new(const struct digest_key *key)
{
    struct digester *digester = g_new0(struct digester, 1);
    digester->key = *key;
    return digester;
}

void digester_free(struct digester *digester)
{
    if (digester->context)
        EVP_MAC_CTX_free(digester->context);
    explicit_bzero(digester, sizeof *digester);
    g_free(digester);
}

static void compute(EVP_MAC_CTX *context, const void *bytes, size_t size, uint8_t mac[MAC_SIZE])
{
    if (!EVP_MAC_init(context, NULL, 0, NULL) || !EVP_MAC_update(context, bytes, size) ||
        !EVP_MAC_final(context, mac, NULL, MAC_SIZE))
        g_error("OpenSSL cannot compute HMAC-SHA-256");
}

static void start(struct digester *digester)
{
    static const char label[] = "aalog digest key name";
    char hash[] = "SHA256";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, hash, 0),
        OSSL_PARAM_construct_end(),
    };
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    digester->context = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    if (!digester->context ||
        !EVP_MAC_init(digester->context, digester->key.bytes, DIGEST_KEY_SIZE, parameters))
        g_error("OpenSSL has no HMAC-SHA-256");
    compute(digester->context, label, strlen(label), digester->key_name);
}

void digest_append(struct digester *digester, GString *out, enum digest_form form,
                   const void *bytes, size_t size)
{
    uint8_t mac[MAC_SIZE];
    if (!digester->context)
        start(digester);
    compute(digester->context, bytes, size, mac);
    g_string_append(out, forms[form].opening);
    put_hex(out, digester->key_name, KEY_NAME_SIZE);
    put_u8(out, ':');
    put_hex(out, mac, forms[form].size);
    g_string_append(out, forms[form].closing);
}

/* The size of the marker of this form that starts at `at`, or 0. */
static size_t marker_size(const struct form *form, const char *at, const char *end)
{
    const size_t opening = strlen(form->opening);
    const size_t colon = opening + (size_t)2 * KEY_NAME_SIZE;
    const size_t closing = colon + 1 + 2 * form->size;
    if ((size_t)(end - at) <= closing || memcmp(at, form->opening, opening) != 0)
        return 0;
    for (size_t i = opening; i < closing; i++)
        if (i == colon ? at[i] != ':' : !g_ascii_isxdigit(at[i]))
            return 0;
    return at[closing] == ']' ? closing + 1 : 0;
}

const char *marker_find(const char *at, const char *end, size_t *size)
{
    for (; (at = memchr(at, '[', (size_t)(end - at))) != NULL; at++) {
        *size = marker_size(&forms[MARKER_REDACTED], at, end) +
                marker_size(&forms[MARKER_CUT], at, end);
        if (*size > 0)
            return at;
    }
    *size = 0;
    return end;
}

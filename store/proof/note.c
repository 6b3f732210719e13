/* c2sp.org/signed-note and c2sp.org/tlog-checkpoint:
 *
 *     origin               the signed text, with its last line end
 *     size
 *     base64(root)
 *                          an empty line
 *     — name base64(key id | signature)        once for each signer */
#include "store/proof/note.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <openssl/evp.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

#define SIGNATURE_MARK "\u2014 "

enum {
    TYPE_ED25519 = 0x01,
    PUBLIC_KEY_SIZE = 32,
    KEY_ID_SIZE = 4,
    SIGNATURE_SIZE = 64,
    SIGNATURES_MAX = 100,
    NAME_SIZE = sizeof((struct checkpoint *)NULL)->origin,
};

struct verifier {
    char name[NAME_SIZE];
    uint8_t id[KEY_ID_SIZE];
    uint8_t typed_key[1 + PUBLIC_KEY_SIZE];
};

struct signer {
    struct verifier verifier;
    char *verifier_key;
    EVP_PKEY *key;
};

/* GLib skips characters that are not base64, so accept only input that encodes back to itself. */
static GBytes *decode_strictly(const char *text)
{
    size_t size = 0;
    g_autofree uint8_t *bytes = g_base64_decode(text, &size);
    g_autofree char *again = g_base64_encode(bytes, size);
    return g_str_equal(again, text) ? g_bytes_new(bytes, size) : NULL;
}

static bool decode_exactly(const char *text, uint8_t *out, size_t size)
{
    g_autoptr(GBytes) bytes = decode_strictly(text);
    if (!bytes || g_bytes_get_size(bytes) != size)
        return false;
    memcpy(out, g_bytes_get_data(bytes, NULL), size);
    return true;
}

static bool verifier_set_name(struct verifier *verifier, const char *name)
{
    if (name[0] == '\0' || !g_utf8_validate(name, -1, NULL))
        return false;
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        const gunichar letter = g_utf8_get_char(at);
        if (letter == '+' || g_unichar_isspace(letter) || g_unichar_iscntrl(letter))
            return false;
    }
    return g_strlcpy(verifier->name, name, NAME_SIZE) < NAME_SIZE;
}

static void verifier_derive_id(struct verifier *verifier)
{
    g_autoptr(GString) named = g_string_new(verifier->name);
    put_u8(named, '\n');
    put_bytes(named, verifier->typed_key, sizeof verifier->typed_key);
    const struct hash hash = hash_bytes(named->str, named->len);
    memcpy(verifier->id, hash.bytes, KEY_ID_SIZE);
}

static char *verifier_format(const struct verifier *verifier)
{
    g_autoptr(GString) id = g_string_new(NULL);
    put_hex(id, verifier->id, KEY_ID_SIZE);
    g_autofree char *key = g_base64_encode(verifier->typed_key, sizeof verifier->typed_key);
    return g_strjoin("+", verifier->name, id->str, key, NULL);
}

static bool verifier_parse(const char *text, struct verifier *verifier, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "+", 3);
    if (g_strv_length(parts) != 3 || !verifier_set_name(verifier, parts[0]) ||
        !decode_exactly(parts[2], verifier->typed_key, sizeof verifier->typed_key) ||
        verifier->typed_key[0] != TYPE_ED25519)
        return fail(error, ERROR_INPUT, "not an Ed25519 verifier key of the form NAME+ID+BASE64");

    verifier_derive_id(verifier);
    g_autofree char *expected = verifier_format(verifier);
    if (g_ascii_strcasecmp(expected, text) != 0)
        return fail(error, ERROR_INPUT, "the verifier key's id does not fit its name and key");
    return true;
}

bool verifier_key_check(const char *verifier_key, GError **error)
{
    struct verifier verifier;
    return verifier_parse(verifier_key, &verifier, error);
}

struct signer *signer_new(const char *origin, const uint8_t seed[SIGNER_SEED_SIZE], GError **error)
{
    g_autoptr(Signer) signer = g_new0(struct signer, 1);
    struct verifier *verifier = &signer->verifier;
    if (!verifier_set_name(verifier, origin)) {
        fail(error, ERROR_INPUT, "an origin is 1 to %d bytes of UTF-8, with no space and no \"+\"",
             NAME_SIZE - 1);
        return NULL;
    }
    size_t size = PUBLIC_KEY_SIZE;
    signer->key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, SIGNER_SEED_SIZE);
    if (!signer->key ||
        EVP_PKEY_get_raw_public_key(signer->key, &verifier->typed_key[1], &size) != 1) {
        fail(error, ERROR_FAILED, "OpenSSL cannot make an Ed25519 key");
        return NULL;
    }
    verifier->typed_key[0] = TYPE_ED25519;
    verifier_derive_id(verifier);
    signer->verifier_key = verifier_format(verifier);
    return g_steal_pointer(&signer);
}

void signer_free(struct signer *signer)
{
    if (!signer)
        return;
    EVP_PKEY_free(signer->key);
    g_free(signer->verifier_key);
    g_free(signer);
}

const char *signer_verifier_key(const struct signer *signer)
{
    return signer->verifier_key;
}

char *note_sign(const struct signer *signer, const char *text, GError **error)
{
    uint8_t signature[KEY_ID_SIZE + SIGNATURE_SIZE];
    size_t signature_size = SIGNATURE_SIZE;
    memcpy(signature, signer->verifier.id, KEY_ID_SIZE);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (!context || EVP_DigestSignInit(context, NULL, NULL, NULL, signer->key) != 1 ||
        EVP_DigestSign(context, &signature[KEY_ID_SIZE], &signature_size, (const uint8_t *)text,
                       strlen(text)) != 1) {
        fail(error, ERROR_FAILED, "OpenSSL cannot sign");
        return NULL;
    }
    g_autofree char *encoded = g_base64_encode(signature, sizeof signature);
    return g_strdup_printf("%s\n" SIGNATURE_MARK "%s %s\n", text, signer->verifier.name, encoded);
}

char *checkpoint_sign(const struct signer *signer, uint64_t size, const struct hash *root,
                      GError **error)
{
    g_autofree char *encoded_root = g_base64_encode(root->bytes, HASH_SIZE);
    g_autofree char *text =
        g_strdup_printf("%s\n%" PRIu64 "\n%s\n", signer->verifier.name, size, encoded_root);
    return note_sign(signer, text, error);
}

/* Finds the signed text, which is the start of the note, and the signature lines. */
static bool note_split(const char *note, struct bytes *text, GStrv *signatures, GError **error)
{
    if (!g_utf8_validate(note, -1, NULL))
        return fail(error, ERROR_INPUT, "the note is not UTF-8");
    for (const char *at = note; *at; at++)
        if ((uint8_t)*at < ' ' && *at != '\n')
            return fail(error, ERROR_INPUT, "the note holds a control character");

    const char *gap = g_strrstr(note, "\n\n");
    if (!gap || gap[2] == '\0' || !g_str_has_suffix(note, "\n"))
        return fail(error, ERROR_INPUT, "the note does not end in an empty line and signatures");
    g_autofree char *block = g_strndup(gap + 2, strlen(gap + 2) - 1);
    g_auto(GStrv) lines = g_strsplit(block, "\n", SIGNATURES_MAX + 1);
    if (g_strv_length(lines) > SIGNATURES_MAX)
        return fail(error, ERROR_INPUT, "the note has over %d signatures", SIGNATURES_MAX);
    for (GStrv line = lines; *line; line++)
        if (!g_str_has_prefix(*line, SIGNATURE_MARK))
            return fail(error, ERROR_INPUT, "a signature line does not start with an em dash");

    *text = (struct bytes){ (const uint8_t *)note, (size_t)(gap + 1 - note) };
    *signatures = g_steal_pointer(&lines);
    return true;
}

static bool signature_holds(const struct verifier *verifier, const uint8_t *signature,
                            struct bytes text)
{
    g_autoptr(EVP_PKEY) key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL,
                                                          &verifier->typed_key[1], PUBLIC_KEY_SIZE);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return key && context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
           EVP_DigestVerify(context, signature, SIGNATURE_SIZE, text.at, text.size) == 1;
}

/* What a line holds after its name: a key id and at least one byte. NULL if it is malformed. */
static GBytes *read_signature(const char *line)
{
    const char *name = line + strlen(SIGNATURE_MARK), *space = strchr(name, ' ');
    g_autoptr(GBytes) signature = space && space > name ? decode_strictly(space + 1) : NULL;
    return signature && g_bytes_get_size(signature) > KEY_ID_SIZE ? g_steal_pointer(&signature)
                                                                  : NULL;
}

static bool check_signed(const char *note, const struct verifier *verifier, GError **error)
{
    struct bytes text;
    g_auto(GStrv) lines = NULL;
    if (!note_split(note, &text, &lines, error))
        return false;

    g_autofree char *start = g_strconcat(SIGNATURE_MARK, verifier->name, " ", NULL);
    bool found = false, has_name = false;
    for (GStrv line = lines; *line; line++) {
        g_autoptr(GBytes) decoded = read_signature(*line);
        if (!decoded)
            return fail(error, ERROR_INPUT, "a signature line is malformed");
        size_t size = 0;
        const uint8_t *signature = g_bytes_get_data(decoded, &size);
        has_name |= g_str_has_prefix(*line, start);
        if (!g_str_has_prefix(*line, start) || memcmp(signature, verifier->id, KEY_ID_SIZE) != 0)
            continue;
        if (size != KEY_ID_SIZE + SIGNATURE_SIZE)
            return fail(error, ERROR_INPUT, "a signature under this key's id is malformed");
        if (!signature_holds(verifier, &signature[KEY_ID_SIZE], text))
            return fail(error, ERROR_INPUT, "the signature does not fit the text");
        found = true;
    }
    return found ||
           fail(error, ERROR_INPUT, "it is not signed by the key of %s%s", verifier->name,
                has_name ? ", but claims another key of that log. If the key was rotated, give "
                           "the verifier key of that time"
                         : "");
}

bool note_verify(const char *note, const char *verifier_key, GError **error)
{
    struct verifier verifier;
    return verifier_parse(verifier_key, &verifier, error) && check_signed(note, &verifier, error);
}

bool checkpoint_parse(const char *note, struct checkpoint *checkpoint, GError **error)
{
    struct bytes text;
    g_auto(GStrv) signatures = NULL;
    if (!note_split(note, &text, &signatures, error))
        return false;

    /* The fourth part holds the extension lines, if any, and the signatures. */
    g_auto(GStrv) lines = g_strsplit(note, "\n", 4);
    struct checkpoint found = { 0 };
    if (lines[0][0] == '\0' || g_strlcpy(found.origin, lines[0], NAME_SIZE) >= NAME_SIZE)
        return fail(error, ERROR_INPUT, "line 1 is not an origin of 1 to %d bytes", NAME_SIZE - 1);
    if (!g_ascii_string_to_unsigned(lines[1], 10, 0, UINT64_MAX, &found.size, NULL) ||
        (lines[1][0] == '0' && lines[1][1] != '\0'))
        return fail(error, ERROR_INPUT, "line 2 is not a number of records");
    if (!decode_exactly(lines[2], found.root.bytes, HASH_SIZE))
        return fail(error, ERROR_INPUT, "line 3 is not a SHA-256 hash in base64");
    *checkpoint = found;
    return true;
}

bool checkpoint_verify(const char *note, const char *verifier_key, struct checkpoint *checkpoint,
                       GError **error)
{
    struct verifier verifier;
    struct checkpoint found;
    if (!verifier_parse(verifier_key, &verifier, error) || !checkpoint_parse(note, &found, error))
        return false;
    if (strcmp(found.origin, verifier.name) != 0)
        return fail(error, ERROR_INPUT, "it is of the log %s, and the key is of %s", found.origin,
                    verifier.name);
    if (!check_signed(note, &verifier, error))
        return false;
    *checkpoint = found;
    return true;
}

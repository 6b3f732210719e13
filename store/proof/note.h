/* Checkpoints, as C2SP signed notes with Ed25519. The key's name is the log's origin. */
#pragma once

#include "base/error.h"
#include "store/proof/tree.h"

enum {
    SIGNER_SEED_SIZE = 32
};

typedef struct signer Signer;

MUST_CHECK struct signer *signer_new(const char *origin, const uint8_t seed[SIGNER_SEED_SIZE],
                                     GError **error);
void signer_free(struct signer *signer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signer, signer_free)

/* `origin+keyid+key`, with no line end. It lasts as long as the signer. */
const char *signer_verifier_key(const struct signer *signer);

/* A note of any text that ends in a newline. The caller frees it. */
MUST_CHECK char *note_sign(const struct signer *signer, const char *text, GError **error);

/* The whole signed note. The caller frees it. */
MUST_CHECK char *checkpoint_sign(const struct signer *signer, uint64_t size,
                                 const struct hash *root, GError **error);

struct checkpoint {
    char origin[256];
    uint64_t size;
    struct hash root;
};

/* Reads what a note claims, without checking who signed it. A malformed one is ERROR_INPUT. */
MUST_CHECK bool checkpoint_parse(const char *note, struct checkpoint *checkpoint, GError **error);

/* Reads a note, and checks that this key signed it for its own origin. */
MUST_CHECK bool checkpoint_verify(const char *note, const char *verifier_key,
                                  struct checkpoint *checkpoint, GError **error);

/* Checks that this key signed a note of any text. Other keys' signatures are skipped. Every refusal
 * is ERROR_INPUT. */
MUST_CHECK bool note_verify(const char *note, const char *verifier_key, GError **error);

/* Whether the text is a verifier key at all. */
MUST_CHECK bool verifier_key_check(const char *verifier_key, GError **error);

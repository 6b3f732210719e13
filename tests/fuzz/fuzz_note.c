/* No note or verifier key crashes its reader, and no note verifies under a key that never signed
 * one. */
#include "store/proof/note.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct signer *signer;
    if (!signer)
        signer = signer_new("log.example", (const uint8_t[SIGNER_SEED_SIZE]){ 1 }, NULL);
    g_autofree char *text = g_strndup((const char *)data, size);
    struct checkpoint checkpoint;
    g_assert_false(checkpoint_verify(text, signer_verifier_key(signer), &checkpoint, NULL));
    g_assert_false(note_verify(text, signer_verifier_key(signer), NULL));
    g_assert_false(verifier_key_check(text, NULL) && checkpoint_parse(text, &checkpoint, NULL));
    return 0;
}

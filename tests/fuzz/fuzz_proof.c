/* No proof file crashes its checks, and none verifies against a root that it could not have
 * known. */
#include "store/proof/proof_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(ProofFile) file = { 0 };
    struct checkpoint checkpoint;
    if (!proof_file_parse(text, &file, NULL) || !checkpoint_parse(file.note, &checkpoint, NULL))
        return 0;
    checkpoint.root = hash_bytes(data, size);
    const struct checkpoint old = { .size = MAX(file.position, 1) };
    bool leaf_only = false;
    g_assert_false(proof_file_check_inclusion(&file, &checkpoint, NULL, &leaf_only, NULL));
    g_assert_false(proof_file_check_consistency(&file, &old, &checkpoint, NULL));
    return 0;
}

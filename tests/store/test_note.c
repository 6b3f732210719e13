#include "store/proof/note.h"
#include "tests/support/unit.h"

#include <string.h>

#define ROOT "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="
#define SIGNATURE "\n\u2014 log AAAAAAAA\n"

static struct signer *make_signer(const char *origin, uint8_t first_byte)
{
    const uint8_t seed[SIGNER_SEED_SIZE] = { first_byte };
    struct signer *signer = NULL;
    assert_ok(signer = signer_new(origin, seed, &error));
    return signer;
}

static char *sign(const struct signer *signer, uint64_t size)
{
    const struct hash root = hash_bytes("", 0);
    char *note = NULL;
    assert_ok(note = checkpoint_sign(signer, size, &root, &error));
    return note;
}

TEST(a_checkpoint_reads_back_and_no_byte_of_it_can_change)
{
    g_autoptr(Signer) signer = make_signer("example.com/log", 1);
    const char *key = signer_verifier_key(signer);
    g_autofree char *note = sign(signer, UINT64_MAX);
    assert_true(g_str_has_prefix(note, "example.com/log\n18446744073709551615\n" ROOT "\n\n"));

    struct checkpoint checkpoint;
    assert_ok(checkpoint_verify(note, key, &checkpoint, &error));
    assert_true(checkpoint.size == UINT64_MAX);
    assert_memory_equal(checkpoint.root.bytes, hash_bytes("", 0).bytes, HASH_SIZE);
    for (size_t i = 0; note[i]; i++) {
        g_autofree char *cut = g_strndup(note, i);
        g_autofree char *bent = g_strdup(note);
        bent[i] ^= 1;
        assert_false(checkpoint_verify(cut, key, &checkpoint, NULL));
        assert_false(checkpoint_verify(bent, key, &checkpoint, NULL));
    }
}

TEST(other_signatures_are_passed_over_and_do_not_count)
{
    g_autoptr(Signer) ours = make_signer("log", 1);
    g_autoptr(Signer) theirs = make_signer("log", 2);
    g_autofree char *our_note = sign(ours, 7);
    g_autofree char *their_note = sign(theirs, 7);
    g_autofree char *both = g_strconcat(their_note, strstr(our_note, "\u2014"), NULL);
    assert_ok(note_verify(both, signer_verifier_key(ours), &error));
    assert_fails(note_verify(their_note, signer_verifier_key(ours), &error), "not signed by");
}

TEST(a_malformed_checkpoint_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        { "\n1\n" ROOT "\n" SIGNATURE, "line 1" },
        { "log\n01\n" ROOT "\n" SIGNATURE, "line 2" },
        { "log\n" SIGNATURE, "line 2" },
        { "log\n1\n" SIGNATURE, "line 3" },
        { "log\n1\n " ROOT "\n" SIGNATURE, "line 3" },
        { "log\n1\n" ROOT "\n\n", "signatures" },
        { "log\t\n1\n" ROOT "\n" SIGNATURE, "control" },
    };
    struct checkpoint checkpoint;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(checkpoint_parse(cases[i][0], &checkpoint, &error), cases[i][1]);
    assert_ok(checkpoint_parse("log\n0\n" ROOT "\nextension\n" SIGNATURE, &checkpoint, &error));
}

TEST(a_mistyped_key_or_origin_is_refused)
{
    g_autoptr(Signer) signer = make_signer("log", 1);
    g_autofree char *renamed = g_strconcat("b", signer_verifier_key(signer), NULL);
    assert_fails(verifier_key_check(renamed, &error), "id does not fit");
    assert_fails(verifier_key_check("", &error), "NAME+ID+BASE64");
    assert_fails(signer_new("my log", (uint8_t[SIGNER_SEED_SIZE]){ 0 }, &error), "no space");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkpoint_reads_back_and_no_byte_of_it_can_change),
        cmocka_unit_test(other_signatures_are_passed_over_and_do_not_count),
        cmocka_unit_test(a_malformed_checkpoint_is_refused_with_its_cause),
        cmocka_unit_test(a_mistyped_key_or_origin_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

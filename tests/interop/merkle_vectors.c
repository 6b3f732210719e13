/* Runs the published vectors in the folder that is its argument. test_merkle.py starts it. */
#include "base/json/json.h"
#include "store/proof/note.h"
#include "store/proof/proof.h"
#include "tests/support/unit.h"

#include <openssl/crypto.h>
#include <string.h>

static const char *folder;
static json_t *vectors;

static char *read_file(const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    assert_ok(g_file_get_contents(path, &text, NULL, &error));
    return text;
}

static const json_t *vector(const char *list, size_t position)
{
    return json_array_get(json_object_get(vectors, list), position);
}

/* A struct hash cannot be short or long, so a text of another size is false, and stands for a hash
 * that equals no other's. */
static bool read_hash(const json_t *hex, struct hash *hash)
{
    const char *digits = json_string_value(hex);
    size_t size = 0;
    if (strlen(digits) == 2 * sizeof hash->bytes)
        return OPENSSL_hexstr2buf_ex(hash->bytes, HASH_SIZE, &size, digits, '\0') == 1;
    *hash = hash_bytes(digits, strlen(digits));
    return false;
}

static struct hash hash_of(const json_t *hex)
{
    struct hash hash;
    read_hash(hex, &hash);
    return hash;
}

/* 2^64-1 is beyond jansson's integers, so numbers are read as reals. */
static uint64_t number_at(const json_t *test, const char *key)
{
    const double number = json_real_value(json_object_get(test, key));
    return number >= 0x1p64 ? UINT64_MAX : (uint64_t)number;
}

static struct proof proof_of(const json_t *test)
{
    const json_t *hashes = json_object_get(test, "proof");
    struct proof proof = { .count = json_array_size(hashes) };
    assert_true(proof.count <= PROOF_MAX);
    for (size_t i = 0; i < proof.count; i++)
        proof.hashes[i] = hash_of(json_array_get(hashes, i));
    return proof;
}

static bool subtree_root(uint64_t first, unsigned level, struct hash *root,
                         void *context G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    struct tree tree = { 0 };
    while (tree.size < UINT64_C(1) << level) {
        const struct hash leaf = hash_of(vector("leaf_hashes", first + tree.size));
        tree_append(&tree, &leaf, 0);
    }
    *root = tree_root(&tree);
    return true;
}

static void expect_verdict(const json_t *test, bool verdict)
{
    if (verdict != json_is_true(json_object_get(test, "valid")))
        fail_msg("%s: wrong verdict", json_string_value(json_object_get(test, "name")));
}

static void expect_same_proof(const struct proof *built, const struct proof *published)
{
    assert_int_equal(built->count, published->count);
    assert_memory_equal(built->hashes, published->hashes, built->count * sizeof(struct hash));
}

TEST(leaves_and_roots)
{
    struct tree tree = { 0 };
    for (size_t i = 0; vector("leaves", i); i++) {
        assert_memory_equal(tree_root(&tree).bytes, hash_of(vector("roots", i)).bytes, HASH_SIZE);
        uint8_t data[64];
        size_t size = 0;
        assert_true(OPENSSL_hexstr2buf_ex(data, sizeof data, &size,
                                          json_string_value(vector("leaves", i)), '\0'));
        const struct hash leaf = hash_leaf(data, size);
        assert_memory_equal(leaf.bytes, hash_of(vector("leaf_hashes", i)).bytes, HASH_SIZE);
        tree_append(&tree, &leaf, 0);
    }
    assert_memory_equal(tree_root(&tree).bytes, hash_of(vector("roots", 8)).bytes, HASH_SIZE);
}

TEST(inclusion)
{
    assert_non_null(vector("inclusion", 0));
    for (size_t i = 0; vector("inclusion", i); i++) {
        const json_t *test = vector("inclusion", i);
        const uint64_t index = number_at(test, "index");
        const struct subtrees tree = { .root = subtree_root, .size = number_at(test, "size") };
        const struct proof proof = proof_of(test);
        const struct hash root = hash_of(json_object_get(test, "root"));
        struct hash leaf;
        const bool holds = read_hash(json_object_get(test, "leaf_hash"), &leaf) &&
                           proof_shows_inclusion(&proof, index, &leaf, tree.size, &root);
        expect_verdict(test, holds);
        if (holds) {
            struct proof built;
            assert_ok(proof_of_inclusion(&tree, index, &built, &error));
            expect_same_proof(&built, &proof);
        }
    }
}

TEST(consistency)
{
    assert_non_null(vector("consistency", 0));
    for (size_t i = 0; vector("consistency", i); i++) {
        const json_t *test = vector("consistency", i);
        const uint64_t old_size = number_at(test, "size1");
        const struct subtrees tree = { .root = subtree_root, .size = number_at(test, "size2") };
        const struct proof proof = proof_of(test);
        const struct hash old_root = hash_of(json_object_get(test, "root1"));
        const struct hash root = hash_of(json_object_get(test, "root2"));
        const bool holds = proof_shows_consistency(&proof, old_size, &old_root, tree.size, &root);
        expect_verdict(test, holds);
        if (holds) {
            struct proof built;
            assert_ok(proof_of_consistency(&tree, old_size, &built, &error));
            expect_same_proof(&built, &proof);
        }
    }
}

TEST(signed_note)
{
    g_autofree char *note = read_file("signed-note-example.txt");
    g_autofree char *key = g_strchomp(read_file("signed-note-example.vkey"));
    assert_ok(note_verify(note, key, &error));
    note[0] ^= 1;
    assert_fails(note_verify(note, key, &error), "does not fit");
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaves_and_roots),
        cmocka_unit_test(inclusion),
        cmocka_unit_test(consistency),
        cmocka_unit_test(signed_note),
    };
    folder = count > 1 ? words[1] : ".";
    g_autofree char *text = read_file("rfc6962-vectors.json");
    vectors = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

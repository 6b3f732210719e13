#include "store/proof/proof.h"
#include "tests/support/unit.h"

enum {
    LEAVES = 70
};

/* RFC 6962 §2.1, as it is written. Leaf n hashes the number n. */
static struct hash defined_root(uint64_t first, uint64_t count) // NOLINT(misc-no-recursion)
{
    if (count == 1)
        return hash_leaf(&first, sizeof first);
    uint64_t split = 1;
    while (split * 2 < count)
        split *= 2;
    const struct hash left = defined_root(first, split);
    const struct hash right = defined_root(first + split, count - split);
    return hash_node(&left, &right);
}

static bool aligned_root(uint64_t first, unsigned level, struct hash *root, void *context,
                         GError **error G_GNUC_UNUSED)
{
    const uint64_t count = UINT64_C(1) << level;
    assert_true(first % count == 0 && first + count <= *(const uint64_t *)context);
    *root = defined_root(first, count);
    return true;
}

TEST(appending_leaves_or_subtrees_gives_the_defined_root)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6962);
    struct tree tree = { 0 };
    while (tree.size < 2000) {
        const int highest = __builtin_ctzll(tree.size | 32);
        const unsigned level = (unsigned)g_rand_int_range(random, 0, highest + 1);
        const struct hash part = defined_root(tree.size, UINT64_C(1) << level);
        tree_append(&tree, &part, level);
        assert_memory_equal(tree_root(&tree).bytes, defined_root(0, tree.size).bytes, HASH_SIZE);
    }
}

TEST(an_inclusion_proof_holds_for_its_own_leaf_only)
{
    for (uint64_t size = 1; size <= LEAVES; size++) {
        const struct subtrees tree = { aligned_root, &size, size };
        const struct hash root = defined_root(0, size);
        struct proof proof;
        for (uint64_t index = 0; index < size; index++) {
            const struct hash leaf = defined_root(index, 1);
            const struct hash other = defined_root(index + 1, 1);
            assert_ok(proof_of_inclusion(&tree, index, &proof, &error));
            assert_true(proof_shows_inclusion(&proof, index, &leaf, size, &root));
            assert_false(proof_shows_inclusion(&proof, index, &other, size, &root));
            assert_false(proof_shows_inclusion(&proof, index ^ 1, &leaf, size, &root));
            proof.hashes[proof.count++] = leaf;
            assert_false(proof_shows_inclusion(&proof, index, &leaf, size, &root));
        }
        assert_fails(proof_of_inclusion(&tree, size, &proof, &error), "no record");
    }
}

TEST(a_consistency_proof_needs_every_hash_and_both_roots)
{
    for (uint64_t size = 1; size <= LEAVES; size++) {
        const struct subtrees tree = { aligned_root, &size, size };
        const struct hash root = defined_root(0, size);
        struct proof proof;
        for (uint64_t old = 1; old <= size; old++) {
            const struct hash old_root = defined_root(0, old);
            const struct hash fork = defined_root(1, old);
            assert_ok(proof_of_consistency(&tree, old, &proof, &error));
            assert_true(proof_shows_consistency(&proof, old, &old_root, size, &root));
            assert_false(proof_shows_consistency(&proof, old, &fork, size, &root));
            assert_false(proof_shows_consistency(&proof, old, &old_root, size, &fork));
            for (size_t i = 0; i < proof.count; i++) {
                struct proof bent = proof;
                bent.hashes[i].bytes[0] ^= 1;
                assert_false(proof_shows_consistency(&bent, old, &old_root, size, &root));
            }
        }
        assert_fails(proof_of_consistency(&tree, size + 1, &proof, &error), "no proof");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(appending_leaves_or_subtrees_gives_the_defined_root),
        cmocka_unit_test(an_inclusion_proof_holds_for_its_own_leaf_only),
        cmocka_unit_test(a_consistency_proof_needs_every_hash_and_both_roots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Both kinds of proof are the path from one node to the root. For inclusion that node is a leaf;
 * for consistency it is the last, and smallest, complete subtree of the old tree. */
#include "store/proof/proof.h"

#include <inttypes.h>

/* A node on a path to the root, by its position in its level. */
struct climb {
    unsigned level;
    uint64_t position;
    uint64_t last; /* the position of the level's last node */
};

static struct climb climb_from(uint64_t leaf, unsigned level, uint64_t size)
{
    return (struct climb){ level, leaf >> level, (size - 1) >> level };
}

static struct climb climb_from_old_tree(uint64_t old_size, uint64_t size)
{
    return climb_from(old_size - 1, (unsigned)__builtin_ctzll(old_size), size);
}

static void climb_up(struct climb *climb)
{
    *climb = (struct climb){ climb->level + 1, climb->position / 2, climb->last / 2 };
}

/* Moves up until the node has a sibling. False at the root. */
static bool climb_to_sibling(struct climb *climb)
{
    while (climb->last > 0 && (climb->position ^ 1) > climb->last)
        climb_up(climb);
    return climb->last > 0;
}

/* A node on the right edge may be incomplete: it is then made of smaller complete subtrees. */
static bool add_node(const struct subtrees *tree, uint64_t position, unsigned level,
                     struct proof *proof, GError **error)
{
    const uint64_t first = position << level;
    const uint64_t leaves = MIN(UINT64_C(1) << level, tree->size - first);
    struct tree node = { 0 };
    while (node.size < leaves) {
        const unsigned part_level = 63 - (unsigned)__builtin_clzll(leaves - node.size);
        struct hash part;
        if (!tree->root(first + node.size, part_level, &part, tree->context, error))
            return false;
        tree_append(&node, &part, part_level);
    }
    proof->hashes[proof->count++] = tree_root(&node);
    return true;
}

static bool add_path(const struct subtrees *tree, struct climb climb, struct proof *proof,
                     GError **error)
{
    for (; climb_to_sibling(&climb); climb_up(&climb))
        if (!add_node(tree, climb.position ^ 1, climb.level, proof, error))
            return false;
    return true;
}

bool proof_of_inclusion(const struct subtrees *tree, uint64_t index, struct proof *proof,
                        GError **error)
{
    if (index >= tree->size)
        return fail(error, ERROR_INPUT, "there is no record %" PRIu64 " in a log of %" PRIu64,
                    index, tree->size);
    proof->count = 0;
    return add_path(tree, climb_from(index, 0, tree->size), proof, error);
}

bool proof_of_consistency(const struct subtrees *tree, uint64_t old_size, struct proof *proof,
                          GError **error)
{
    if (old_size == 0 || old_size > tree->size)
        return fail(error, ERROR_INPUT, "no proof leads from %" PRIu64 " records to %" PRIu64,
                    old_size, tree->size);
    proof->count = 0;
    if (old_size == tree->size)
        return true;
    /* At position 0 the node is the whole old tree, whose root the verifier has. */
    const struct climb climb = climb_from_old_tree(old_size, tree->size);
    if (climb.position > 0 && !add_node(tree, climb.position, climb.level, proof, error))
        return false;
    return add_path(tree, climb, proof, error);
}

struct roots {
    struct hash prefix; /* of the tree that ends with the starting node */
    struct hash whole;
};

/* Whether the proof's hashes from `next` on are exactly the path to the root. */
static bool follow_path(const struct proof *proof, size_t next, struct climb climb,
                        struct roots *roots)
{
    for (; climb_to_sibling(&climb); climb_up(&climb)) {
        if (next == proof->count)
            return false;
        const struct hash *sibling = &proof->hashes[next++];
        if (climb.position % 2 == 1) {
            roots->prefix = hash_node(sibling, &roots->prefix);
            roots->whole = hash_node(sibling, &roots->whole);
        } else {
            roots->whole = hash_node(&roots->whole, sibling);
        }
    }
    return next == proof->count;
}

bool proof_shows_inclusion(const struct proof *proof, uint64_t index, const struct hash *leaf,
                           uint64_t size, const struct hash *root)
{
    struct roots roots = { *leaf, *leaf };
    return index < size && follow_path(proof, 0, climb_from(index, 0, size), &roots) &&
           hash_equal(&roots.whole, root);
}

bool proof_shows_consistency(const struct proof *proof, uint64_t old_size,
                             const struct hash *old_root, uint64_t size, const struct hash *root)
{
    if (old_size == 0 || old_size > size)
        return false;
    if (old_size == size)
        return proof->count == 0 && hash_equal(old_root, root);
    if (proof->count == 0)
        return false;

    const struct climb climb = climb_from_old_tree(old_size, size);
    size_t next = 0;
    const struct hash *start = climb.position > 0 ? &proof->hashes[next++] : old_root;
    struct roots roots = { *start, *start };
    return follow_path(proof, next, climb, &roots) && hash_equal(&roots.prefix, old_root) &&
           hash_equal(&roots.whole, root);
}

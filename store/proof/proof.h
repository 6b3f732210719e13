/* The inclusion and consistency proofs of RFC 6962. */
#pragma once

#include "base/error.h"
#include "store/proof/tree.h"

enum {
    PROOF_MAX = 65 /* a hash for each level, and the first one of a consistency proof */
};

/* From the leaves up. */
struct proof {
    size_t count;
    struct hash hashes[PROOF_MAX];
};

/* The tree that a proof is built from. */
struct subtrees {
    /* Gives the root of the 2^level leaves from `first`, which is a multiple of that. */
    bool (*root)(uint64_t first, unsigned level, struct hash *root, void *context, GError **error);
    void *context;
    uint64_t size;
};

/* An index or an old size that lies outside the tree is ERROR_INPUT. */
MUST_CHECK bool proof_of_inclusion(const struct subtrees *tree, uint64_t index, struct proof *proof,
                                   GError **error);
MUST_CHECK bool proof_of_consistency(const struct subtrees *tree, uint64_t old_size,
                                     struct proof *proof, GError **error);

bool proof_shows_inclusion(const struct proof *proof, uint64_t index, const struct hash *leaf,
                           uint64_t size, const struct hash *root);

/* An empty tree commits to nothing, so no proof starts from one. */
bool proof_shows_consistency(const struct proof *proof, uint64_t old_size,
                             const struct hash *old_root, uint64_t size, const struct hash *root);

/* The hashes of the log: leaves, the chain, and the Merkle tree of RFC 6962. Any thread may call.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HASH_SIZE = 32
};

struct hash {
    uint8_t bytes[HASH_SIZE];
};

struct hash hash_bytes(const void *bytes, size_t size); /* plain SHA-256 */
struct hash hash_leaf(const void *canonical, size_t size);
struct hash hash_node(const struct hash *left, const struct hash *right);
struct hash hash_chain(const struct hash *previous, const struct hash *leaf);
bool hash_equal(const struct hash *left, const struct hash *right);

/* The right edge of a tree, which is all that appending needs. Where bit n of `size` is set,
 * peaks[n] is the root of a complete subtree of 2^n leaves. A zeroed tree is empty. */
struct tree {
    uint64_t size;
    struct hash peaks[64];
};

/* Appends a complete subtree of 2^level leaves; the size must be a multiple of that. A leaf is a
 * subtree of level 0. */
void tree_append(struct tree *tree, const struct hash *root, unsigned level);
struct hash tree_root(const struct tree *tree);

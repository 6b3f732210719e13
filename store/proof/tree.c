/* OpenSSL 3's EVP interface allocates a context in every EVP_DigestInit, which costs more than
 * hashing a node. The older interface runs the same code on the stack. */
#define OPENSSL_API_COMPAT 10101

#include "store/proof/tree.h"

#include <glib.h>
#include <openssl/sha.h>
#include <string.h>

/* RFC 6962 §2.1: no leaf can pass for a node. */
static const uint8_t leaf_prefix = 0x00;
static const uint8_t node_prefix = 0x01;

static struct hash hash_pair(const void *head, size_t head_size, const void *tail, size_t tail_size)
{
    SHA256_CTX context;
    struct hash hash;
    SHA256_Init(&context);
    SHA256_Update(&context, head, head_size);
    SHA256_Update(&context, tail, tail_size);
    SHA256_Final(hash.bytes, &context);
    return hash;
}

struct hash hash_bytes(const void *bytes, size_t size)
{
    return hash_pair(bytes, size, "", 0);
}

struct hash hash_leaf(const void *canonical, size_t size)
{
    return hash_pair(&leaf_prefix, 1, canonical, size);
}

struct hash hash_node(const struct hash *left, const struct hash *right)
{
    const struct hash children[] = { *left, *right };
    return hash_pair(&node_prefix, 1, children, sizeof children);
}

struct hash hash_chain(const struct hash *previous, const struct hash *leaf)
{
    return hash_pair(previous->bytes, HASH_SIZE, leaf->bytes, HASH_SIZE);
}

bool hash_equal(const struct hash *left, const struct hash *right)
{
    return memcmp(left->bytes, right->bytes, HASH_SIZE) == 0;
}

void tree_append(struct tree *tree, const struct hash *root, unsigned level)
{
    const uint64_t leaves = UINT64_C(1) << level;
    g_assert(tree->size % leaves == 0 && leaves <= UINT64_MAX - tree->size);

    /* Binary addition: equal peaks merge, and carry into the next level. */
    struct hash carry = *root;
    for (; (tree->size >> level) & 1; level++)
        carry = hash_node(&tree->peaks[level], &carry);
    tree->peaks[level] = carry;
    tree->size += leaves;
}

struct hash tree_root(const struct tree *tree)
{
    if (tree->size == 0)
        return hash_bytes("", 0);
    struct hash root = tree->peaks[__builtin_ctzll(tree->size)];
    for (uint64_t higher = tree->size & (tree->size - 1); higher != 0; higher &= higher - 1)
        root = hash_node(&tree->peaks[__builtin_ctzll(higher)], &root);
    return root;
}

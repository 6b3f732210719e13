/* A tombstone replaces removed records with just enough hashes to continue the chain and the
 * tree. */
#pragma once

#include "store/db/layout.h"

enum tombstone_type {
    TOMBSTONE_ERASED = 1, /* one record, whose leaf is the only node */
    TOMBSTONE_PRUNED,     /* a run of records */
};

enum {
    TOMBSTONE_NODES_MAX = 128
};

struct tombstone {
    enum tombstone_type type;
    uint64_t first, count;
    struct hash chain; /* after its last record; not kept for an erased one */
    size_t node_count;
    struct hash
        nodes[TOMBSTONE_NODES_MAX]; /* the largest aligned subtrees that tile it, from the left */
};

/* The level of the largest aligned subtree that starts at `first` and does not pass `end`. */
unsigned tile_level(uint64_t first, uint64_t end);

/* Extends a tombstone by the subtree that follows it. */
void tombstone_extend(struct tombstone *tombstone, const struct hash *root, unsigned level);

/* Lengthens a pruned run by the one that follows it. */
void tombstone_join(struct tombstone *tombstone, const struct tombstone *next);

/* Advances a frontier from the start of the tombstone to its end. */
void frontier_skip_tombstone(struct frontier *frontier, const struct tombstone *tombstone);

void tombstone_encode(GString *out, const struct tombstone *tombstone);
void tombstone_decode(struct cursor *in, struct tombstone *tombstone);

/* Appends the stub that an export prints, with no line end. */
void tombstone_append_json(GString *out, const struct tombstone *tombstone);

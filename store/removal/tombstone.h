/* What stands in the place of removed records: just enough hashes to carry the chain and the tree
 * on. */
#pragma once

#include "store/db/layout.h"

enum hole_type {
    HOLE_ERASED = 1, /* one record, whose leaf is the only node */
    HOLE_PRUNED,     /* a run of records */
};

enum {
    HOLE_NODES_MAX = 128
};

struct hole {
    enum hole_type type;
    uint64_t first, count;
    struct hash chain; /* after its last record; not kept for an erased one */
    size_t node_count;
    struct hash
        nodes[HOLE_NODES_MAX]; /* the largest aligned subtrees that tile it, from the left */
};

/* The level of the largest aligned subtree that starts at `first` and does not pass `end`. */
unsigned tile_level(uint64_t first, uint64_t end);

/* Lengthens a hole by the subtree that follows it. */
void hole_extend(struct hole *hole, const struct hash *root, unsigned level);

/* Lengthens a pruned run by the one that follows it. */
void hole_join(struct hole *hole, const struct hole *next);

/* Carries a frontier that stands before the hole to its end. */
void frontier_cross(struct frontier *frontier, const struct hole *hole);

void hole_encode(GString *out, const struct hole *hole);
void hole_decode(struct cursor *in, struct hole *hole);

/* Appends the stub that an export prints, with no line end. */
void hole_append_json(GString *out, const struct hole *hole);

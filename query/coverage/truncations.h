/* The gaps of the runs that an answer includes, but whose traces could not be read whole. */
#pragma once

#include "query/coverage/gaps.h"

enum {
    TRUNCATIONS_MAX = 100 /* the last of them stands for all further ones, and names no task */
};

/* A zeroed one is ready. */
struct truncations {
    struct gap gaps[TRUNCATIONS_MAX];
    size_t count;
    struct arena memory;
};

/* Does nothing for a whole run. */
void truncations_note(struct truncations *truncations, const struct run *run);
void truncations_clear(struct truncations *truncations);

typedef struct truncations Truncations;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Truncations, truncations_clear)

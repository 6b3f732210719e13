/* The table of secrets that are known by their shape. secret_shapes.c searches for them. */
#pragma once

#include <stddef.h>

enum shape_place {
    SHAPE_ANYWHERE,   /* the keyword is rare enough to count in the middle of a word */
    SHAPE_WORD_START, /* the keyword also ends ordinary words, as sk- ends "task-" */
    SHAPE_PHRASE,     /* likewise, and the keyword is in lower case but stands for any */
    SHAPE_INSIDE,     /* the keyword is inside the secret */
};

/* The pattern matches what follows the keyword, and both are the secret. If the pattern has a \K,
 * only what follows that is. For SHAPE_INSIDE, it matches from the start of the keyword's word.
 *
 * A pattern may read only a bounded length before it fails. One that has to read on must succeed
 * with an empty match, which counts against the budget of scan_spend(). */
struct shape {
    const char *keyword; /* two bytes at least */
    enum shape_place place;
    const char *pattern;
};

extern const struct shape shapes[];
extern const size_t shape_count;

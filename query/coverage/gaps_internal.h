/* The gaps are sorted by time and read as a balanced tree, whose root is the middle one.
 * `latest_until` has the latest end in each subtree, so a search skips the subtrees that end before
 * its period. */
#pragma once

#include "base/json/json.h"
#include "query/coverage/gaps.h"

struct gaps {
    GArray *items;
    const char *tenant; /* whose reader loads them, or NULL; only while loading */
    int64_t *latest_until;
    struct counters *counters;
    GStringChunk *texts;
    GHashTable *sampled; /* from a source to its one gap */
    GPtrArray *task_sets;
    struct digester *digester; /* NULL without a key, or without removals */
    /* "tasks" of the last removal, which may repeat over several records. */
    json_t *last_tasks;
};

static inline const struct gap *gap_at(const struct gaps *gaps, guint position)
{
    return &g_array_index(gaps->items, struct gap, position);
}

/* How many of each source's calls say for whom, in which task, with what effect and on what. */
#pragma once

#include "query/history.h"

enum call_part {
    PART_PRINCIPAL,
    PART_TASK,
    PART_EFFECT,
    PART_RESOURCE,
    PART_COUNT,
};

extern const enum field_id call_part_fields[PART_COUNT];

/* What a source sends, which decides how to make it say more. */
enum source_type {
    SOURCE_EVENTS,
    SOURCE_TRACES,
    SOURCE_NETWORK,
    SOURCE_TYPE_COUNT,
};

/* A call is a joined action, and counts once under each source that reported it. */
struct call_counts {
    const char *source; /* NULL in the total */
    enum source_type type;
    uint64_t calls, with[PART_COUNT];
    uint64_t claimed;            /* of those with a principal */
    uint64_t spans_without_tool; /* client spans, which are therefore no calls */
};

struct completeness {
    struct call_counts total;
    GPtrArray *sources; /* of struct call_counts, by name */
    struct arena memory;
};

/* Start with `g_auto(Completeness) report = { 0 };`. */
MUST_CHECK bool completeness_compute(struct completeness *report, struct history *history,
                                     const struct filter *filter, GError **error);
void completeness_clear(struct completeness *report);

typedef struct completeness Completeness;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Completeness, completeness_clear)

#include "query/coverage/truncations.h"

static void add(struct truncations *truncations, const struct run *run, const char *cause,
                uint64_t count)
{
    struct gap gap = { .type = GAP_TRUNCATED,
                       .time = INT64_MAX,
                       .until = INT64_MIN,
                       .cause = cause,
                       .count = (int64_t)count,
                       .index = -1 };
    for (size_t i = 0; i < run->record_count; i++) {
        gap.time = MIN(gap.time, event_time(run->records[i]));
        gap.until = MAX(gap.until, event_time(run->records[i]));
    }
    if (truncations->count + 1 < TRUNCATIONS_MAX) {
        gap.task = arena_strdup(&truncations->memory, run->id);
        truncations->gaps[truncations->count++] = gap;
        return;
    }
    gap.cause = NULL;
    truncations->count = TRUNCATIONS_MAX;
    gap_merge(&truncations->gaps[TRUNCATIONS_MAX - 1], &gap);
}

void truncations_note(struct truncations *truncations, const struct run *run)
{
    if (run->left_out > 0)
        add(truncations, run, "size", run->left_out);
    if (run->has_cycle)
        add(truncations, run, "cycle", 0);
}

void truncations_clear(struct truncations *truncations)
{
    arena_clear(&truncations->memory);
}

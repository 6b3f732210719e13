/* Derives ids for the events of a followed file: the same ids that importing the whole file at once
 * would give (see collector/occurrences.h). The counts behind them are saved, so that a restart
 * need not read the file again. */
#pragma once

#include "collector/follow/state_db.h"
#include "collector/occurrences.h"

enum {
    RECENT_IDS = 1024
};

/* The last ids assigned under one path, in a ring buffer. If an identical event came just before a
 * rotation, numbering continues from that one, so the new event is not dropped as a duplicate. The
 * lower ordinals are all in the log by then, so importing the new file at once still adds nothing.
 * A zeroed struct is empty. */
struct recent_ids {
    uint64_t hashes[RECENT_IDS];
    uint32_t ordinals[RECENT_IDS];
    size_t count; /* of all that were ever added */
};

void recent_ids_encode(const struct recent_ids *recent, GString *out);
void recent_ids_decode(struct recent_ids *recent, struct bytes bytes);

/* Loads the counts of the file with this key. `recent` is borrowed, and may be NULL. */
struct file_ids *file_ids_open(struct state_db *state, int64_t file, uint64_t seed,
                               struct recent_ids *recent);
void file_ids_free(struct file_ids *ids);

/* The id lasts until the next call. */
const char *file_ids_next(struct file_ids *ids, const struct event *event);

void file_ids_save(struct file_ids *ids);
void file_ids_forget(struct file_ids *ids);

/* Seeded random events, and real logs that hold them. */
#pragma once

#include "store/snapshot.h"

/* Any mix of the producer's fields, with strings in the arena. */
void random_event(GRand *random, struct arena *arena, struct event *event);

MUST_CHECK bool append_one(struct store *store, const struct event *event, GError **error);

/* Stores one batch, and empties it. Returns how many of its events were new. */
size_t append_and_reset(struct store *store, struct batch *batch);

/* The canonical forms of the selected records, each as a string that the array owns. */
GPtrArray *scan_texts(struct store *store, const struct selection *selection);

/* Hashes every record, compares the root with the signed checkpoint, and returns the log's size. */
uint64_t assert_log_is_sound(struct store *store);

/* The `seq` of the events that harnesses record through one folder, by which `coverage` sees a
 * loss. Any number of processes may share the folder. */
#pragma once

#include "store/batch.h"

/* Replaces the batch with one whose events have the next numbers. It never waits for long, and
 * never fails: where no number is to be had, the events stay as they are. */
void event_numbers_assign(const char *folder, struct batch **batch);

/* For a numbered batch that is known never to be stored, and is no loss: a batch that accounts for
 * its numbers, which the caller records in its place. NULL if there is no need. */
struct batch *event_numbers_give_back(const char *folder, const struct batch *unused);

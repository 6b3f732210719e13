/* The `seq` of the events that harnesses record through one folder, by which `coverage` sees a
 * loss. Any number of processes may share the folder.
 *
 * Each component has a counter, which starts at 1 and has a random name (event_counter()). Nothing
 * is synced. Instead, a counter is used only in the boot and the very files in which it was last
 * written, so a crash, a copy or a restore begins a new one.
 *
 * A number that never reaches the log is a hole. So number a batch just before it is recorded, and
 * if its fate is unknown, send the same batch again. */
#pragma once

#include "store/batch.h"
#include "store/db/folder.h"

/* The outbox's counters are beside it, so that they show what was deleted with it. */
struct event_numbers {
    const char *folder;      /* the log's */
    const char *destination; /* of the outbox, or NULL for the log itself */
};

/* Replaces the batch with one whose events have the next numbers. Events that have one keep it. It
 * never waits for long, and never fails: where no number is to be had, the events stay as they are.
 */
void event_numbers_assign(struct event_numbers numbers, struct batch **batch);

/* The same, for a decision that is about to be posted. One that overtook a ratchet transition with
 * lower numbers would look like a breach of it. So this waits up to a second while a transition is
 * being posted, and for a transition returns a lock, to be held until the collector has answered.
 */
struct file_lock *event_numbers_assign_to_post(struct event_numbers numbers, struct batch **batch);

/* For a numbered batch that is known never to be stored, and is no loss: a batch that accounts for
 * its numbers, which the caller records in its place. NULL if there is no need. */
struct batch *event_numbers_give_back(struct event_numbers numbers, const struct batch *unused);

/* Leaves a hole, for events that were lost before they could be numbered. */
void event_numbers_skip(struct event_numbers numbers, enum component component);

/* Adds what stands in for an event that is withdrawn, so that it leaves no hole: a heartbeat with
 * only its time, source and number. Adds nothing for an event that no harness numbered. */
void event_numbers_add_placeholder(struct batch *batch, const struct event *withdrawn);

/* The outbox of an earlier release is a log, with a file for each component that says how far its
 * records were sent. Every step of taking it over may be repeated after a crash. */
#pragma once

#include "enforce/remote/outbox.h"
#include "store/snapshot.h"

/* Queues the unsent records, has the state saved, and deletes the log. The log stays while an older
 * process has it open, or a hold may cover it; a later call then takes what is new. */
MUST_CHECK bool outbox_take_over(struct outbox *outbox, outbox_state_saver *save_state,
                                 GError **error);

/* In such a log, the index of a component's first record that is neither sent nor queued. */
uint64_t outbox_first_untaken(const struct snapshot *snapshot, enum component component);

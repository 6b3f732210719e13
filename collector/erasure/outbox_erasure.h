/* Erases events that wait in a harness's outbox, and puts a gap in their place. Harnesses go on
 * adding, but nothing is sent from outbox_erasure_open() until outbox_erasure_free(). */
#pragma once

#include "query/history.h"
#include "query/investigate/subject.h"

/* The folder is the outbox's own. */
bool outbox_has_queue(const char *folder);

/* How many of its events are from before a time. */
MUST_CHECK bool outbox_count_waiting(const char *folder, int64_t before, uint64_t *count,
                                     GError **error);

MUST_CHECK struct outbox_erasure *outbox_erasure_open(const char *folder, GError **error);
void outbox_erasure_free(struct outbox_erasure *erasure);

/* Fills a scratch log, and returns it borrowed. See scratch_log.h for `delivered`. */
MUST_CHECK struct store *outbox_erasure_copy(struct outbox_erasure *erasure,
                                             struct history *delivered, GError **error);

/* Durably removes the events that have these indexes in the scratch log, and empties all that the
 * harnesses keep of their tasks. See queued_restraints.h for what stays of them. */
MUST_CHECK bool outbox_erasure_remove(struct outbox_erasure *erasure, const GArray *ranges,
                                      const struct subject *subject, GError **error);

/* Erases events that wait in a shipper's spool, and has the collector sent a gap in their place. A
 * running shipper waits from spool_erasure_open() until spool_erasure_free().
 *
 * The events are first copied to a scratch log in the spool's folder, so that they are attributed
 * and selected as any log's are. */
#pragma once

#include "query/history.h"
#include "query/investigate/subject.h"

typedef struct spool_erasure SpoolErasure;

bool spool_exists(const char *folder);

MUST_CHECK struct spool_erasure *spool_erasure_open(const char *folder, GError **error);

/* Also deletes the scratch log. */
void spool_erasure_free(struct spool_erasure *erasure);

/* Fills the scratch log, and returns it borrowed. `delivered`, which may be NULL, is a log that may
 * hold the starts and credentials that have left the spool. */
MUST_CHECK struct store *spool_erasure_copy(struct spool_erasure *erasure,
                                            struct history *delivered, GError **error);

/* Durably removes the events that have these indexes in the scratch log. No gap names `subject`. */
MUST_CHECK bool spool_erasure_remove(struct spool_erasure *erasure, const GArray *ranges,
                                     const struct subject *subject, GError **error);

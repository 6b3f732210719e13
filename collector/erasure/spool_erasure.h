/* Erases events that wait in a shipper's spool, and has the collector sent a gap in their place. A
 * running shipper waits from spool_erasure_open() until spool_erasure_free(). */
#pragma once

#include "query/history.h"
#include "query/investigate/subject.h"

typedef struct spool_erasure SpoolErasure;

bool spool_exists(const char *folder);

MUST_CHECK struct spool_erasure *spool_erasure_open(const char *folder, GError **error);

/* Also deletes the scratch log. */
void spool_erasure_free(struct spool_erasure *erasure);

/* Fills a scratch log, and returns it borrowed. See scratch_log.h for `delivered`. */
MUST_CHECK struct store *spool_erasure_copy(struct spool_erasure *erasure,
                                            struct history *delivered, GError **error);

/* Durably removes the events that have these indexes in the scratch log. No gap names `subject`. */
MUST_CHECK bool spool_erasure_remove(struct spool_erasure *erasure, const GArray *ranges,
                                     const struct subject *subject, GError **error);

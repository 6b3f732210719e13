/* A temporary log of events that wait in a spool or an outbox, so that an erasure attributes and
 * selects them as it does any log's. It is kept in that folder, one at a time. */
#pragma once

#include "query/history.h"

#define ERASED_BEFORE_DELIVERY "erased before delivery"

typedef struct scratch_log ScratchLog;

/* `delivered`, which may be NULL and is borrowed, is a log that may hold the starts and credentials
 * that have left the folder. */
MUST_CHECK struct scratch_log *scratch_log_new(const char *folder, struct history *delivered,
                                               GError **error);

/* Also deletes it. */
void scratch_log_free(struct scratch_log *log);

struct store *scratch_log_store(const struct scratch_log *log);

/* Adds events, as lines of JSON without their ends. */
MUST_CHECK bool scratch_log_add(struct scratch_log *log, char *const *lines, GError **error);

/* Reads such a line without adding it. The event lasts until the next call. */
MUST_CHECK bool scratch_log_decode(struct scratch_log *log, struct bytes line, struct event *event,
                                   GError **error);

/* These take a position among all the lines that were added. A duplicate is in no range. */
bool scratch_log_is_duplicate(const struct scratch_log *log, guint position);
bool scratch_log_is_in(const struct scratch_log *log, guint position, const GArray *ranges);

/* Writes the log.admin records for `serve`: of each configuration that it loads, and of each edit
 * to the tokens, the aliases and the configuration. Any thread may call. */
#pragma once

#include "collector/server/settings.h"
#include "store/store.h"

/* Borrows the store. */
struct change_watch *change_watch_new(struct store *store);
void change_watch_free(struct change_watch *watch);

/* Notes settings that have come into force. It does not wait for the log. */
void change_watch_loaded(struct change_watch *watch, struct settings *settings);

/* Records what is not yet recorded. While nothing has changed, it costs a stat() for each file. */
MUST_CHECK bool change_watch_record(struct change_watch *watch, GError **error);

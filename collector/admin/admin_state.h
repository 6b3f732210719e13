/* The tokens, the aliases and the configuration, as log.admin records describe them: a JSON object
 * from each item's key to its state. A record is never erased, so a state holds no secret, and a
 * person only as a keyed digest. */
#pragma once

#include "base/json/json.h"
#include "collector/config.h"
#include "event/redact/redact.h"

#define ITEM_TOKEN "token " /* and when it was created */
#define ITEM_ALIASES "aliases"
#define ITEM_CONFIG "config" /* the file */
#define ITEM_SERVE "serve"   /* the configuration that `serve` last loaded */

/* Each sets the items of one sort. One that no longer exists is null. `recorded` has the states
 * that are on record. */
void admin_state_tokens(json_t *items, const json_t *entries, const json_t *recorded,
                        struct redactor *redactor);
MUST_CHECK bool admin_state_aliases(json_t *items, const char *folder, struct redactor *redactor,
                                    GError **error);
MUST_CHECK bool admin_state_config(json_t *items, const char *folder, struct redactor *redactor,
                                   GError **error);
void admin_state_serve(json_t *items, const char *folder, const struct config *loaded,
                       struct redactor *redactor);

/* A text that changes when one of those files does. The caller frees it. */
char *admin_files_stamp(const char *folder);

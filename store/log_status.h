/* An overview of a log, for which little of it is read. */
#pragma once

#include "store/log_stats.h"
#include "store/proof/note.h"

typedef struct log_status {
    struct log_stats stats;
    struct checkpoint checkpoint;
    int64_t signed_at;        /* when its last record was received; INT64_MIN if it has none */
    GArray *sinks;            /* from forward_statuses() */
    GError *digest_key_error; /* from store_check_digest_key(), or NULL */
    bool unfinished_erasure;
} LogStatus;

/* Start with `g_auto(LogStatus) status = { 0 };`. The listener is as in snapshot_skip_damage(). */
MUST_CHECK bool log_status_read(struct log_status *status, struct store *store,
                                damage_listener *on_damage, void *context, GError **error);

void log_status_clear(struct log_status *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogStatus, log_status_clear)

#include "store/log_status.h"

#include "store/digest_key.h"
#include "store/removal/removal.h"
#include "store/sink_cursor.h"

bool log_status_read(struct log_status *status, struct store *store, damage_listener *on_damage,
                     void *context, GError **error)
{
    status->signed_at = INT64_MIN;
    status->sinks = forward_statuses(store, error);
    g_autoptr(Snapshot) snapshot = status->sinks ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return false;
    (void)!store_check_digest_key(store, &status->digest_key_error);
    snapshot_skip_damage(snapshot, on_damage, context);
    const uint64_t size = snapshot_size(snapshot);
    return snapshot_log_stats(snapshot, &status->stats, error) &&
           store_erasure_is_unfinished(store, &status->unfinished_erasure, error) &&
           checkpoint_parse(snapshot_checkpoint(snapshot), &status->checkpoint, error) &&
           (size == 0 || record_received(snapshot, size - 1, &status->signed_at, error));
}

void log_status_clear(struct log_status *status)
{
    g_clear_pointer(&status->sinks, g_array_unref);
    g_clear_error(&status->digest_key_error);
}

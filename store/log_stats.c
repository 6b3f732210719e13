#include "store/log_stats.h"

#include "store/batch_internal.h"
#include "store/db/folder.h"
#include "store/store_internal.h"

#include <sys/stat.h>

static void widen_range(struct log_stats *stats, int64_t earliest, int64_t latest)
{
    stats->earliest = MIN(stats->earliest, earliest);
    stats->latest = MAX(stats->latest, latest);
}

static bool count_tombstones(struct snapshot *snapshot, uint64_t number, struct block *block,
                             struct log_stats *stats, GError **error)
{
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_READ, error);
    if (!txn)
        return false;
    g_autoptr(GError) cause = NULL;
    if (!snapshot_open_block(snapshot, txn, number, block, &cause))
        return snapshot_skip_block(snapshot, number, &cause, error);
    for (struct cursor in = cursor_over(bytes_of(block->tombstones)); in.left > 0;) {
        struct tombstone tombstone;
        tombstone_decode(&in, &tombstone);
        *(tombstone.type == TOMBSTONE_ERASED ? &stats->erased : &stats->pruned) += tombstone.count;
    }
    return true;
}

bool snapshot_log_stats(struct snapshot *snapshot, struct log_stats *stats, GError **error)
{
    g_autofree char *path = g_build_filename(snapshot->store->folder, DATABASE_FILE, NULL);
    struct stat file;
    if (stat(path, &file) != 0)
        return fail_errno(error, "%s", path);
    *stats = (struct log_stats){ .earliest = INT64_MAX,
                                 .latest = INT64_MIN,
                                 .bytes = (uint64_t)file.st_size };

    const struct view *view = &snapshot->view;
    g_autoptr(Block) block = block_new();
    for (uint64_t number = 0; number < view->head.blocks; number++) {
        const struct summary *summary = view_summary(view, number);
        widen_range(stats, summary->earliest, summary->latest);
        if (!count_tombstones(snapshot, number, block, stats, error))
            return false;
    }
    for (size_t row = 0; row < batch_count(view->tail); row++) {
        const int64_t time = batch_entry(view->tail, row)->time;
        widen_range(stats, time, time);
    }
    return true;
}

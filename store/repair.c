#include "store/repair.h"

#include "store/db/folder.h"
#include "store/store_internal.h"

static bool repair_summary(struct txn *txn, uint64_t number, uint64_t first,
                           struct summary *summary, GError **error)
{
    struct bytes bytes;
    if (txn_get(txn, DB_SUMMARIES, number, &bytes, NULL) && summary_decode(bytes, summary) &&
        summary->first == first)
        return true;

    g_autoptr(Block) block = block_new();
    const struct summary lost = { .first = first, .count = BLOCK_COUNT_UNKNOWN };
    if (!txn_get(txn, DB_BLOCKS, number, &bytes, error) ||
        !block_open(block, &lost, bytes, error) || !block_load(block, SUMMARISED_FIELDS, error))
        return false;
    *summary = block_summarise(block);
    g_autoptr(GString) encoded = g_string_new(NULL);
    summary_encode(encoded, summary);
    return txn_put(txn, DB_SUMMARIES, number, bytes_of(encoded), error);
}

bool store_repair_summaries(struct store *store, GError **error)
{
    g_autoptr(Txn) txn = db_begin(store->db, DB_WRITE, error);
    struct head head;
    if (!txn || !head_read(txn, &head, error))
        return false;
    struct summary summary = { 0 };
    for (uint64_t number = 0; number < head.blocks; number++)
        if (!repair_summary(txn, number, summary.first + summary.count, &summary, error))
            return false;
    return head_write(txn, &head, error) && txn_commit(txn, error);
}

bool store_repair_checkpoint_file(struct store *store, GError **error)
{
    /* The snapshot fails if the file shows a rollback, which must not be covered up. */
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    return snapshot && (folder_write_checkpoint(store->folder, snapshot_checkpoint(snapshot),
                                                snapshot_size(snapshot)) ||
                        fail_errno(error, "cannot write %s/" CHECKPOINT_FILE, store->folder));
}

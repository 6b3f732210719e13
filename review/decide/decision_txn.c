#include "review/decide/decision_txn.h"

bool decision_txn_begin(struct decision_txn *txn, const char *folder, enum store_mode mode,
                        const struct author *author, GError **error)
{
    const struct log_options options = { .folder = folder, .mode = mode, .lock = true };
    if (!log_reader_open(&txn->log, &options, error))
        return false;
    txn->batch = batch_new();
    txn->made = json_array();
    txn->author = author_to_json(author, txn->log.redactor);
    txn->context = review_context_new(&txn->log, snapshot_size(txn->log.snapshot), error);
    return txn->context != NULL;
}

bool decision_txn_commit(struct decision_txn *txn, GError **error)
{
    return batch_count(txn->batch) == 0 || store_append(txn->log.store, &txn->batch, 1, error);
}

void decision_txn_clear(struct decision_txn *txn)
{
    g_clear_pointer(&txn->context, review_context_free);
    g_clear_pointer(&txn->batch, batch_free);
    g_clear_pointer(&txn->author, json_decref);
    g_clear_pointer(&txn->made, json_decref);
    log_reader_clear(&txn->log);
}

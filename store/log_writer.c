#include "store/log_writer.h"

#include "base/random.h"
#include "event/canonical.h"
#include "store/batch_internal.h"
#include "store/block/block_index.h"
#include "store/block/salt.h"
#include "store/db/folder.h"
#include "store/dedup.h"
#include "store/digest_key.h"
#include "store/proof/keys.h"

struct log_writer {
    const char *folder;
    struct db *db;
    struct view view;
    size_t saved_rows; /* how much of the view's tail is in the database */
    struct signer *signer;
    struct dedup *dedup;
    struct block *block;
    struct salt_key salts_key;
    struct salts salts;
    GString *salt_digits;
    GString *scratch;
};

struct log_writer *log_writer_new(const char *folder, struct db *db)
{
    struct log_writer *writer = g_new0(struct log_writer, 1);
    writer->folder = folder;
    writer->db = db;
    view_init(&writer->view);
    writer->dedup = dedup_new();
    writer->block = block_new();
    writer->salt_digits = g_string_new(NULL);
    writer->scratch = g_string_new(NULL);
    return writer;
}

void log_writer_free(struct log_writer *writer)
{
    if (!writer)
        return;
    view_clear(&writer->view);
    signer_free(writer->signer);
    dedup_free(writer->dedup);
    block_free(writer->block);
    g_string_free(writer->salt_digits, true);
    g_string_free(writer->scratch, true);
    g_free(writer);
}

static GString *empty_scratch(struct log_writer *writer)
{
    return g_string_truncate(writer->scratch, 0);
}

/* A NULL key means a new log, which takes the key file that exists or creates one. */
static bool load_signer(struct log_writer *writer, const char *verifier_key, GError **error)
{
    struct head *head = &writer->view.head;
    signer_free(writer->signer);
    writer->signer = signer_load(writer->folder, head->origin, verifier_key, error);
    if (writer->signer)
        g_strlcpy(head->verifier_key, signer_verifier_key(writer->signer),
                  sizeof head->verifier_key);
    return writer->signer != NULL;
}

static bool has_current_key(const struct log_writer *writer)
{
    return writer->signer &&
           g_str_equal(signer_verifier_key(writer->signer), writer->view.head.verifier_key);
}

/* Before its first commit, a writer checks that the head is the one that was last signed, so that
 * it never signs on top of a rolled-back or altered head. */
static bool check_head(struct log_writer *writer, GError **error)
{
    struct checkpoint outside;
    if (folder_read_checkpoint(writer->folder, &outside) &&
        !view_check_against(&writer->view, &outside, error))
        return false;
    struct checkpoint signed_head;
    if (!checkpoint_verify(writer->view.head.checkpoint, writer->view.head.verifier_key,
                           &signed_head, NULL) ||
        signed_head.size != writer->view.head.end.tree.size ||
        !view_check_against(&writer->view, &signed_head, NULL))
        return fail(error, ERROR_DAMAGED, "the log's head is not the one that was last signed");
    return true;
}

/* A rotation's record carries the old key's endorsement, so its commit needs only the new key. */
static bool prepare_keys(struct log_writer *writer, struct txn *txn,
                         const struct append_request *request, GError **error)
{
    if (request->digest_key &&
        !digest_key_bind(txn, request->digest_key, request->replaces_digest_key, error))
        return false;
    return has_current_key(writer) ||
           (check_head(writer, error) &&
            (request->new_key || load_signer(writer, writer->view.head.verifier_key, error)));
}

static bool commit(struct log_writer *writer, struct txn *txn, GError **error)
{
    struct head *head = &writer->view.head;
    const struct hash root = tree_root(&head->end.tree);
    g_autofree char *note = checkpoint_sign(writer->signer, head->end.tree.size, &root, error);
    if (!note)
        return false;
    g_strlcpy(head->checkpoint, note, sizeof head->checkpoint);
    return head_write(txn, head, error) && txn_commit(txn, error);
}

static bool init_new_head(struct log_writer *writer, GError **error)
{
    struct head *head = &writer->view.head;
    uint8_t name[8];
    random_fill(name, sizeof name);
    put_hex(g_string_assign(writer->scratch, "aalog/"), name, sizeof name);
    g_strlcpy(head->origin, writer->scratch->str, sizeof head->origin);
    random_fill(&head->tail_salt_key, sizeof head->tail_salt_key);
    return load_signer(writer, NULL, error);
}

bool log_writer_create_log(struct log_writer *writer, GError **error)
{
    g_autoptr(Txn) txn = db_begin(writer->db, DB_WRITE, error);
    return txn && init_new_head(writer, error) && commit(writer, txn, error);
}

static bool seal_tail(struct log_writer *writer, struct txn *txn, GError **error)
{
    struct view *view = &writer->view;
    const uint64_t number = view->head.blocks;
    block_encode(writer->block, &view->head, view->tail, empty_scratch(writer));
    if (!txn_put(txn, DB_BLOCKS, number, bytes_of(writer->scratch), error))
        return false;
    const struct summary summary = block_summarise(writer->block);
    summary_encode(empty_scratch(writer), &summary);
    if (!txn_put(txn, DB_SUMMARIES, number, bytes_of(writer->scratch), error) ||
        !block_index_add(txn, &view->head, number, writer->block, error) ||
        (writer->saved_rows > 0 && !txn_empty(txn, DB_TAIL, error)))
        return false;

    dedup_remember(writer->dedup, number, view->tail);
    g_array_append_val(view->summaries, summary);
    batch_reset(view->tail);
    writer->saved_rows = 0;
    view->head.blocks++;
    view->head.sealed = view->head.end;
    random_fill(&view->head.tail_salt_key, sizeof view->head.tail_salt_key);
    return true;
}

static bool save_tail(struct log_writer *writer, struct txn *txn, GError **error)
{
    const struct view *view = &writer->view;
    return writer->saved_rows == batch_count(view->tail) ||
           txn_put(txn, DB_TAIL, view->head.sealed.tree.size + writer->saved_rows,
                   batch_bytes_from(view->tail, writer->saved_rows), error);
}

static const struct salts *tail_salts(struct log_writer *writer)
{
    const struct salt_key *key = &writer->view.head.tail_salt_key;
    if (memcmp(key, &writer->salts_key, sizeof *key) != 0) {
        writer->salts_key = *key;
        salts_derive(&writer->salts, key, BLOCK_RECORDS);
    }
    return &writer->salts;
}

static void add_record(struct log_writer *writer, const struct batch *batch, size_t position,
                       int64_t received)
{
    struct view *view = &writer->view;
    struct entry *entry = batch_entry(batch, position);
    const size_t row = batch_count(view->tail);
    struct event record;
    batch_get(batch, position, &record);
    event_set_number(&record, FIELD_RECEIVED, received);
    batch_add_entry(view->tail, batch, entry, &record);
    features_add_record(&view->head.features, &record);

    entry->index = view->head.end.tree.size;
    event_set_number(&record, FIELD_INDEX, (int64_t)entry->index);
    salts_apply(tail_salts(writer), row, writer->salt_digits, &record);
    canonical_append(empty_scratch(writer), &record);
    const struct hash leaf = hash_leaf(writer->scratch->str, writer->scratch->len);
    frontier_advance(&view->head.end, &leaf);
}

static bool tail_is_full(const struct view *view)
{
    return view->head.end.tree.size % BLOCK_RECORDS == 0 ||
           batch_bytes(view->tail) >= BLOCK_ROW_BYTES;
}

static bool add_batch(struct log_writer *writer, struct txn *txn, const struct batch *batch,
                      int64_t received, GError **error)
{
    for (size_t position = 0; position < batch_count(batch); position++) {
        if (batch_is_duplicate(batch, position))
            continue;
        add_record(writer, batch, position, received);
        if (tail_is_full(&writer->view) && !seal_tail(writer, txn, error))
            return false;
    }
    return true;
}

bool log_writer_append(struct log_writer *writer, const struct append_request *request,
                       GError **error)
{
    struct view *view = &writer->view;
    g_autoptr(Txn) txn = db_begin(writer->db, DB_WRITE, error);
    if (!txn || !view_refresh(view, txn, error) || !prepare_keys(writer, txn, request, error) ||
        !dedup_mark(writer->dedup, view, txn, request->batches, request->count, error))
        return false;
    writer->saved_rows = batch_count(view->tail);
    if ((request->seal_to > view->head.sealed.tree.size && !seal_tail(writer, txn, error)) ||
        (request->pending.size > 0 && !txn_put(txn, DB_HEAD, PENDING_KEY, request->pending, error)))
        return false;

    const uint64_t old_size = view->head.end.tree.size;
    const int64_t received = g_get_real_time();
    for (size_t i = 0; i < request->count; i++)
        if (!add_batch(writer, txn, request->batches[i], received, error))
            return false;
    if (view->head.end.tree.size == old_size)
        return true;
    if ((request->new_key && !load_signer(writer, request->new_key, error)) ||
        !save_tail(writer, txn, error) || !commit(writer, txn, error))
        return false;
    folder_write_checkpoint(writer->folder, view->head.checkpoint, view->head.end.tree.size);
    return true;
}

bool log_writer_dry_run(struct log_writer *writer, struct batch *batch, GError **error)
{
    g_autoptr(Txn) txn = db_begin(writer->db, DB_LATEST, error);
    return txn && view_refresh(&writer->view, txn, error) &&
           dedup_mark(writer->dedup, &writer->view, txn, &batch, 1, error);
}

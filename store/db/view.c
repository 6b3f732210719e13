#include "store/db/view.h"

#include "store/batch_internal.h"
#include "store/db/folder.h"

#include <inttypes.h>

bool head_read(struct txn *txn, struct head *head, GError **error)
{
    struct bytes bytes;
    return txn_get(txn, DB_HEAD, HEAD_KEY, &bytes, error) && head_decode(bytes, head, error) &&
           txn_note_head(txn, head->origin, head->end.tree.size, error) &&
           (!txn_is_write(txn) || features_check_known(&head->features, "write to", error));
}

bool head_write(struct txn *txn, const struct head *head, GError **error)
{
    g_autoptr(GString) bytes = g_string_sized_new(sizeof *head);
    head_encode(bytes, head);
    return txn_note_head(txn, head->origin, head->end.tree.size, error) &&
           txn_put(txn, DB_HEAD, HEAD_KEY, bytes_of(bytes), error);
}

void view_init(struct view *view)
{
    *view = (struct view){
        .summaries = g_array_new(false, false, sizeof(struct summary)),
        .tail = batch_new(),
    };
}

void view_clear(struct view *view)
{
    g_clear_pointer(&view->summaries, g_array_unref);
    g_clear_pointer(&view->tail, batch_free);
}

static uint64_t summarised_records(const struct view *view)
{
    if (view->summaries->len == 0)
        return 0;
    const struct summary *last = view_summary(view, view->summaries->len - 1);
    return last->first + last->count;
}

static bool read_summaries(struct view *view, struct txn *txn, GError **error)
{
    for (uint64_t number = view->summaries->len; number < view->head.blocks; number++) {
        struct bytes bytes;
        struct summary summary;
        if (!txn_get(txn, DB_SUMMARIES, number, &bytes, error))
            return fail_within(error, "\"aalog reindex\" may repair this: ");
        if (!summary_decode(bytes, &summary) || summary.first != summarised_records(view))
            return fail(error, ERROR_DAMAGED,
                        "the summary of block %" PRIu64
                        " is damaged; \"aalog reindex\" may repair this",
                        number);
        g_array_append_val(view->summaries, summary);
        batch_reset(view->tail);
    }
    if (view->summaries->len != view->head.blocks ||
        summarised_records(view) != view->head.sealed.tree.size)
        return fail(error, ERROR_DAMAGED, "the log's head and its blocks disagree on its size");
    return true;
}

/* The tail has a value for each commit, under the index of its first record. */
static bool read_tail(struct view *view, struct txn *txn, GError **error)
{
    const uint64_t first = view->head.sealed.tree.size;
    const uint64_t end = view->head.end.tree.size;
    for (uint64_t next = 0; (next = first + batch_count(view->tail)) != end;) {
        struct bytes rows = { 0 };
        if (next < end && !txn_get(txn, DB_TAIL, next, &rows, error))
            return false;
        if (rows.size == 0 || !batch_load(view->tail, rows))
            return fail(error, ERROR_DAMAGED, "the log's tail is damaged at record %" PRIu64,
                        MIN(next, end));
    }
    return true;
}

bool view_refresh(struct view *view, struct txn *txn, GError **error)
{
    return head_read(txn, &view->head, error) && read_summaries(view, txn, error) &&
           read_tail(view, txn, error);
}

bool view_check_against(const struct view *view, const struct checkpoint *checkpoint,
                        GError **error)
{
    const struct tree *tree = &view->head.end.tree;
    if (strcmp(checkpoint->origin, view->head.origin) != 0)
        return fail(error, ERROR_DAMAGED,
                    "the files " DATABASE_FILE " and " CHECKPOINT_FILE " are of different logs");
    if (checkpoint->size > tree->size)
        return fail(error, ERROR_DAMAGED,
                    "the log has %" PRIu64 " records, but its " CHECKPOINT_FILE
                    " file says that %" PRIu64
                    " were committed: it has been rolled back or damaged",
                    tree->size, checkpoint->size);
    if (checkpoint->size < tree->size)
        return true;
    const struct hash root = tree_root(tree);
    return hash_equal(&root, &checkpoint->root) ||
           fail(error, ERROR_DAMAGED,
                "the log's root is not the one in its " CHECKPOINT_FILE " file");
}

bool view_open_block(const struct view *view, struct txn *txn, uint64_t number, struct block *block,
                     GError **error)
{
    struct bytes bytes;
    return txn_get(txn, DB_BLOCKS, number, &bytes, error) &&
           block_open(block, view_summary(view, number), bytes, error);
}

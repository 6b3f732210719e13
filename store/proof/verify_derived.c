/* Verifies the block summaries and the index. Each group of blocks is compared with them inside one
 * transaction, so no writer can interfere. Only the columns that they are built from are
 * decoded. */
#include "store/block/block_index.h"
#include "store/proof/verify.h"
#include "store/store_internal.h"

#include <inttypes.h>

struct derived_check {
    struct view view;
    struct block *block;
    struct verification *result;
};

static bool check_summary(const struct derived_check *check, struct txn *txn, uint64_t number,
                          GError **error)
{
    struct bytes stored;
    if (!txn_get(txn, DB_SUMMARIES, number, &stored, error))
        return false;
    struct summary summary = block_summarise(check->block);
    struct summary claimed;
    if (summary_decode(stored, &claimed) && claimed.removed == 0)
        summary.removed = 0; /* format 1 did not count them */
    g_autoptr(GString) expected = g_string_new(NULL);
    summary_encode(expected, &summary);
    if (bytes_equal(stored, bytes_of(expected)))
        return true;
    verification_locate(check->result, summary.first);
    return fail(error, ERROR_DAMAGED,
                "the summary of block %" PRIu64 " does not agree with its records", number);
}

static bool check_postings(const struct derived_check *check, struct txn *txn, uint64_t first,
                           uint64_t end, GArray *postings, GError **error)
{
    struct bytes pending;
    if (!txn_find(txn, DB_HEAD, PENDING_KEY, &pending, error))
        return false;
    struct block_index_difference difference;
    if (!block_index_compare(txn, first, end, postings, &difference, error)) {
        verification_locate(check->result, view_summary(&check->view, first)->first);
        return false;
    }
    /* A removal rewrites blocks before their index. An extra posting changes no answer. */
    const uint64_t wrong = difference.missing | (pending.at ? 0 : difference.extra);
    if (wrong == 0)
        return true;
    const unsigned place = (unsigned)__builtin_ctzll(wrong);
    const uint64_t number = MIN(first + place, end - 1);
    verification_locate(check->result, view_summary(&check->view, number)->first);
    return fail(error, ERROR_DAMAGED, "the index of block %" PRIu64 " %s", number,
                difference.missing >> place & 1 ? "leaves out values that its records have"
                                                : "lists values that its records do not have");
}

static bool check_group(struct derived_check *check, struct store *store, uint64_t first,
                        GError **error)
{
    g_autoptr(Txn) txn = db_begin(store->db, DB_LATEST, error);
    if (!txn || !view_refresh(&check->view, txn, error) ||
        !features_check_known(&check->view.head.features, "verify", error))
        return false;
    const uint64_t end = MIN(first + GROUP_BLOCKS, check->view.head.blocks);
    g_autoptr(GArray) postings = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t number = first; number < end; number++) {
        if (!view_open_block(&check->view, txn, number, check->block, error) ||
            !block_load(check->block, INDEXED_FIELDS, error) ||
            !block_load(check->block, SUMMARISED_FIELDS, error) ||
            !check_summary(check, txn, number, error))
            return false;
        block_index_collect(postings, &check->view.head, number, check->block);
    }
    return first == end || check_postings(check, txn, first, end, postings, error);
}

bool verify_derived(struct store *store, struct verification *result, GError **error)
{
    g_autoptr(Block) block = block_new();
    struct derived_check check = { .block = block, .result = result };
    view_init(&check.view);
    bool sound = true;
    for (uint64_t first = 0; sound && (first == 0 || first < check.view.head.blocks);
         first += GROUP_BLOCKS)
        sound = check_group(&check, store, first, error);
    view_clear(&check.view);
    result->derived = !sound || !verify_catalog(store, result, error);
    return !result->derived;
}

/* Each group of blocks is set against its summaries and its index within one transaction, so no
 * writer can come between them. Only the columns that those are made from are decoded. */
#include "store/block/block_index.h"
#include "store/proof/verify.h"
#include "store/store_internal.h"

#include <inttypes.h>

struct audit {
    struct view view;
    struct block *block;
    struct verification *result;
};

static bool check_summary(const struct audit *audit, struct txn *txn, uint64_t number,
                          GError **error)
{
    const struct summary summary = block_summarise(audit->block);
    g_autoptr(GString) expected = g_string_new(NULL);
    summary_encode(expected, &summary);
    struct bytes stored;
    if (!txn_get(txn, DB_SUMMARIES, number, &stored, error))
        return false;
    if (bytes_equal(stored, bytes_of(expected)))
        return true;
    verification_locate(audit->result, summary.first);
    return fail(error, ERROR_DAMAGED,
                "the summary of block %" PRIu64 " does not agree with its records", number);
}

static bool check_postings(const struct audit *audit, struct txn *txn, uint64_t first, uint64_t end,
                           GArray *postings, GError **error)
{
    struct bytes pending;
    if (!txn_find(txn, DB_HEAD, PENDING_KEY, &pending, error))
        return false;
    struct terms_difference difference;
    if (!terms_compare(txn, first, end, postings, &difference, error)) {
        verification_locate(audit->result, view_summary(&audit->view, first)->first);
        return false;
    }
    /* A removal rewrites blocks before their index. A spare posting changes no answer. */
    const uint64_t wrong = difference.missing | (pending.at ? 0 : difference.extra);
    if (wrong == 0)
        return true;
    const unsigned place = (unsigned)__builtin_ctzll(wrong);
    const uint64_t number = MIN(first + place, end - 1);
    verification_locate(audit->result, view_summary(&audit->view, number)->first);
    return fail(error, ERROR_DAMAGED, "the index of block %" PRIu64 " %s", number,
                difference.missing >> place & 1 ? "leaves out values that its records have"
                                                : "lists values that its records do not have");
}

static bool check_group(struct audit *audit, struct store *store, uint64_t first, GError **error)
{
    g_autoptr(Txn) txn = db_begin(store->db, DB_LATEST, error);
    if (!txn || !view_refresh(&audit->view, txn, error) ||
        !features_check_known(&audit->view.head.features, "verify", error))
        return false;
    const uint64_t end = MIN(first + GROUP_BLOCKS, audit->view.head.blocks);
    g_autoptr(GArray) postings = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t number = first; number < end; number++) {
        if (!view_open_block(&audit->view, txn, number, audit->block, error) ||
            !block_load(audit->block, INDEXED_FIELDS, error) ||
            !block_load(audit->block, SUMMARISED_FIELDS, error) ||
            !check_summary(audit, txn, number, error))
            return false;
        terms_collect(postings, &audit->view.head, number, audit->block);
    }
    return first == end || check_postings(audit, txn, first, end, postings, error);
}

bool verify_derived(struct store *store, struct verification *result, GError **error)
{
    g_autoptr(Block) block = block_new();
    struct audit audit = { .block = block, .result = result };
    view_init(&audit.view);
    bool sound = true;
    for (uint64_t first = 0; sound && (first == 0 || first < audit.view.head.blocks);
         first += GROUP_BLOCKS)
        sound = check_group(&audit, store, first, error);
    view_clear(&audit.view);
    result->derived = !sound || !verify_catalog(store, result, error);
    return !result->derived;
}

#include "store/store_internal.h"

#include "store/block/block_index.h"
#include "store/db/checksum.h"
#include "store/db/folder.h"

#include <inttypes.h>

enum {
    /* With more strings than this, nearly every block has one, and searching the index is
     * wasted. */
    INDEX_TERMS_MAX = 500000,
    CATALOG_LAG_RECORDS = 256,
};

/* The hash of each block's bytes, as they were first read. */
struct pins {
    GMutex lock;
    struct pin {
        bool is_set;
        struct hash hash;
    } blocks[];
};

static void free_block(gpointer block)
{
    block_free(block);
}

/* Identifies the removal that is under way, or is 0. An unreadable note is left to the writers. */
static uint64_t pending_id(struct txn *txn)
{
    struct bytes note;
    return txn_find(txn, DB_HEAD, PENDING_KEY, &note, NULL) && note.at ? checksum(note, 0) : 0;
}

struct snapshot *snapshot_new(struct store *store, GError **error)
{
    g_autoptr(Snapshot) snapshot = g_new0(struct snapshot, 1);
    snapshot->store = store;
    snapshot->spare_blocks = g_ptr_array_new_with_free_func(free_block);
    view_init(&snapshot->view);
    return snapshot_advance(snapshot, error) ? g_steal_pointer(&snapshot) : NULL;
}

bool snapshot_advance(struct snapshot *snapshot, GError **error)
{
    const struct store *store = snapshot->store;
    /* Read first, so that a commit in between cannot make the database look rolled back. */
    struct checkpoint outside;
    const bool has_outside = folder_read_checkpoint(store->folder, &outside);
    g_autoptr(Txn) txn = db_begin(store->db, DB_LATEST, error);
    if (!txn || !view_refresh(&snapshot->view, txn, error) ||
        (has_outside && !view_check_against(&snapshot->view, &outside, error)))
        return false;
    snapshot->pending_id = pending_id(txn);
    return true;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    view_clear(&snapshot->view);
    g_ptr_array_unref(snapshot->spare_blocks);
    if (snapshot->pins)
        g_mutex_clear(&snapshot->pins->lock);
    g_free(snapshot->pins);
    g_free(snapshot);
}

void snapshot_start_verifying(struct snapshot *snapshot)
{
    if (snapshot->pins)
        return;
    snapshot->pins =
        g_malloc0(sizeof(struct pins) + snapshot->view.head.blocks * sizeof(struct pin));
    g_mutex_init(&snapshot->pins->lock);
    snapshot_use_private_catalog(snapshot);
}

void snapshot_use_private_catalog(struct snapshot *snapshot)
{
    snapshot->has_private_catalog = true;
}

bool snapshot_has_private_catalog(const struct snapshot *snapshot)
{
    return snapshot->has_private_catalog;
}

void snapshot_let_catalog_lag(struct snapshot *snapshot)
{
    snapshot->catalog_lag_max = CATALOG_LAG_RECORDS;
}

bool snapshot_is_verifying(const struct snapshot *snapshot)
{
    return snapshot->pins != NULL;
}

void snapshot_refuse_removals(struct snapshot *snapshot)
{
    snapshot->refuses_removals = true;
}

void snapshot_skip_damage(struct snapshot *snapshot, damage_listener *listener, void *context)
{
    snapshot->on_damage = listener;
    snapshot->damage_context = context;
}

uint64_t snapshot_skips(const struct snapshot *snapshot)
{
    return snapshot->skips;
}

bool snapshot_skip_block(struct snapshot *snapshot, uint64_t number, GError **cause, GError **error)
{
    if (!snapshot->on_damage || snapshot_is_verifying(snapshot) ||
        !error_is(*cause, ERROR_DAMAGED)) {
        g_propagate_error(error, g_steal_pointer(cause));
        return false;
    }
    const struct summary *summary = view_summary(&snapshot->view, number);
    snapshot->skips++;
    snapshot->on_damage(summary->first, summary->count, *cause, snapshot->damage_context);
    return true;
}

/* Whether no removal has ended since the snapshot was taken, and this one, or 0, is under way. */
static bool is_in_state(const struct snapshot *snapshot, struct txn *txn, uint64_t pending)
{
    struct head head;
    return head_read(txn, &head, NULL) && head.generation == snapshot_generation(snapshot) &&
           pending_id(txn) == pending;
}

/* A block is rewritten in place, in one commit with its summary. A later block may hold what was
 * the snapshot's tail. A summary that cannot be read is left to whoever needs it. */
static bool check_block_kept(const struct snapshot *snapshot, struct txn *txn, uint64_t number,
                             GError **error)
{
    const struct view *view = &snapshot->view;
    struct bytes bytes;
    struct summary now;
    if (!snapshot->refuses_removals || !txn_get(txn, DB_SUMMARIES, number, &bytes, NULL) ||
        !summary_decode(bytes, &now) || now.first >= snapshot_size(snapshot) ||
        now.removed == (number < view->head.blocks ? view_summary(view, number)->removed : 0))
        return true;
    /* The snapshot has the record of a removal that had begun, so answers show that one as a gap.
     */
    if (!snapshot->pins && snapshot->pending_id != 0 &&
        is_in_state(snapshot, txn, snapshot->pending_id))
        return true;
    return fail(error, ERROR_FAILED,
                "the answer is incomplete, because records were pruned or erased while it was "
                "being read; run the command again");
}

bool snapshot_check_no_removal(const struct snapshot *snapshot, GError **error)
{
    if (!snapshot->refuses_removals)
        return true;
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_LATEST, error);
    if (!txn || is_in_state(snapshot, txn, 0))
        return txn != NULL;
    for (uint64_t number = 0; number <= snapshot->view.head.blocks; number++)
        if (!check_block_kept(snapshot, txn, number, error))
            return false;
    return true;
}

static bool check_pin(struct pins *pins, struct txn *txn, uint64_t number, GError **error)
{
    struct bytes bytes;
    if (!txn_get(txn, DB_BLOCKS, number, &bytes, error))
        return false;
    const struct hash hash = hash_leaf((const char *)bytes.at, bytes.size);
    struct pin *pin = &pins->blocks[number];
    g_mutex_lock(&pins->lock);
    if (!pin->is_set)
        *pin = (struct pin){ true, hash };
    g_mutex_unlock(&pins->lock);
    return hash_equal(&hash, &pin->hash) ||
           fail(error, ERROR_DAMAGED, "block %" PRIu64 " is not the one that was checked", number);
}

bool snapshot_open_block(const struct snapshot *snapshot, struct txn *txn, uint64_t number,
                         struct block *block, GError **error)
{
    return check_block_kept(snapshot, txn, number, error) &&
           (!snapshot->pins || check_pin(snapshot->pins, txn, number, error)) &&
           view_open_block(&snapshot->view, txn, number, block, error);
}

struct store *snapshot_store(const struct snapshot *snapshot)
{
    return snapshot->store;
}

uint64_t snapshot_size(const struct snapshot *snapshot)
{
    return snapshot->view.head.end.tree.size;
}

uint64_t snapshot_generation(const struct snapshot *snapshot)
{
    return snapshot->view.head.generation;
}

const char *snapshot_origin(const struct snapshot *snapshot)
{
    return snapshot->view.head.origin;
}

const char *snapshot_verifier_key(const struct snapshot *snapshot)
{
    return snapshot->view.head.verifier_key;
}

const char *snapshot_checkpoint(const struct snapshot *snapshot)
{
    return snapshot->view.head.checkpoint;
}

struct block *snapshot_borrow_block(struct snapshot *snapshot)
{
    GPtrArray *spare = snapshot->spare_blocks;
    return spare->len > 0 ? g_ptr_array_steal_index(spare, spare->len - 1) : block_new();
}

void snapshot_return_block(struct snapshot *snapshot, struct block *block)
{
    g_ptr_array_add(snapshot->spare_blocks, block);
}

static bool can_narrow(const struct clause *clause)
{
    if (clause->fields & ~(INDEXED_FIELDS | FIELD_BIT(FIELD_KIND)) ||
        clause->spelled_fields & ~FOLDED_FIELDS)
        return false;
    size_t terms = 0;
    FOR_EACH_FIELD(id, clause->fields & INDEXED_FIELDS)
        terms += g_hash_table_size(clause->texts[id]);
    return terms <= INDEX_TERMS_MAX;
}

static uint64_t useful_kinds(const struct summary *summary, const struct selection *selection)
{
    return selection->lacking & FIELD_BIT(FIELD_PRINCIPAL) ? summary->kinds_without_principal
                                                           : summary->kinds;
}

static bool narrow(const struct snapshot *snapshot, const struct selection *selection,
                   const struct clause *clause, bool *candidates, GError **error)
{
    const uint64_t blocks = snapshot->view.head.blocks;
    g_autofree bool *found = g_new0(bool, blocks + 1);
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_READ, error);
    if (!txn)
        return false;
    /* The index only saves time, so without it every block stays a candidate. */
    if (!block_index_find(txn, clause, blocks, found, NULL))
        return true;
    /* The index has forgotten what a removal took, so it cannot rule out a block that lost some. */
    const bool disturbed = snapshot->refuses_removals && !is_in_state(snapshot, txn, 0);
    for (uint64_t number = 0; number < blocks; number++) {
        if (disturbed && candidates[number] && !check_block_kept(snapshot, txn, number, error))
            return false;
        const uint64_t kinds = useful_kinds(view_summary(&snapshot->view, number), selection);
        candidates[number] &= found[number] || (kinds & clause->choices[FIELD_KIND]) != 0;
    }
    return true;
}

static bool mark_candidates(const struct snapshot *snapshot, const struct selection *selection,
                            bool *candidates, GError **error)
{
    for (uint64_t number = 0; number < snapshot->view.head.blocks; number++) {
        const struct summary *summary = view_summary(&snapshot->view, number);
        candidates[number] =
            summary->first < selection->end && summary->first + summary->count > selection->first &&
            summary->earliest < selection->until && summary->latest >= selection->since;
    }
    for (guint i = 0; i < selection->clauses->len; i++) {
        const struct clause *clause = selection->clauses->pdata[i];
        if (can_narrow(clause) && !narrow(snapshot, selection, clause, candidates, error))
            return false;
    }
    return true;
}

GArray *snapshot_candidates(const struct snapshot *snapshot, const struct selection *selection,
                            GError **error)
{
    const uint64_t blocks = snapshot->view.head.blocks;
    g_autofree bool *marked = g_new0(bool, blocks + 1);
    if (snapshot_is_verifying(snapshot))
        memset(marked, true, blocks);
    else if (!mark_candidates(snapshot, selection, marked, error))
        return NULL;
    GArray *numbers = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t number = 0; number < blocks; number++)
        if (marked[number])
            g_array_append_val(numbers, number);
    return numbers;
}

#include "store/repair.h"

#include "store/block/hashed_block.h"
#include "store/db/folder.h"
#include "store/removal/block_rewrite.h"
#include "store/removal/record_ranges.h"
#include "store/store_internal.h"

#include <fcntl.h>
#include <inttypes.h>

struct replacement {
    uint64_t number;
    struct summary summary;
    GString *bytes;
};

static void replacement_clear(void *replacement)
{
    g_string_free(((struct replacement *)replacement)->bytes, true);
}

static bool take_from_backup(struct hashed_block *spare, uint64_t number,
                             const struct summary *wanted, GArray *replacements, GError **error)
{
    const struct snapshot *backup = spare->snapshot;
    if (number >= backup->view.head.blocks)
        return fail(error, ERROR_FAILED, "the backup does not reach record %" PRIu64,
                    wanted->first + wanted->count - 1);
    if (!hashed_block_load(spare, number, error))
        return fail_within(error, "in the backup too, ");
    g_autoptr(Txn) txn = db_begin(backup->store->db, DB_READ, error);
    struct bytes bytes;
    if (!txn || !txn_get(txn, DB_BLOCKS, number, &bytes, error))
        return false;
    const struct replacement replacement = {
        number, *wanted, g_string_new_len((const char *)bytes.at, (gssize)bytes.size)
    };
    g_array_append_val(replacements, replacement);
    return true;
}

static bool check_link(const struct frontier *end, const struct frontier *next, GError **error)
{
    return frontier_equal(end, next) ||
           fail(error, ERROR_FAILED,
                "the blocks do not form a chain at record %" PRIu64 ": is the backup of this log?",
                end->tree.size);
}

static bool find_replacements(struct hashed_block *own, struct hashed_block *spare,
                              GArray *replacements, GError **error)
{
    const struct view *view = &own->snapshot->view;
    struct frontier reached = { 0 };
    for (uint64_t number = 0; number < view->head.blocks; number++) {
        g_autoptr(GError) cause = NULL;
        const struct hashed_block *sound = hashed_block_load(own, number, &cause) ? own : spare;
        if (cause && !error_is(cause, ERROR_DAMAGED))
            return fail(error, ERROR_FAILED, "%s", cause->message);
        if ((cause &&
             !take_from_backup(spare, number, view_summary(view, number), replacements, error)) ||
            !check_link(&reached, &sound->start, error))
            return false;
        reached = sound->end;
    }
    return check_link(&reached, &view->head.sealed, error);
}

static bool remove_from(struct replacement *replacement, enum tombstone_type type,
                        const GArray *ranges, GError **error)
{
    const struct record_range *list = (const struct record_range *)ranges->data;
    const struct summary *summary = &replacement->summary;
    guint first = 0;
    while (first < ranges->len && list[first].first + list[first].count <= summary->first)
        first++;
    if (first == ranges->len || list[first].first >= summary->first + summary->count)
        return true;
    g_autoptr(Block) block = block_new();
    return block_open(block, summary, bytes_of(replacement->bytes), error) &&
           block_load(block, ALL_FIELDS, error) &&
           block_rewrite(block, type, &list[first], ranges->len - first,
                         g_string_truncate(replacement->bytes, 0), &replacement->summary, error);
}

static enum visit repeat_removal(struct event *record, void *context, GError **error)
{
    GArray *replacements = context;
    const enum tombstone_type type =
        event_kind(record) == KIND_LOG_ERASE ? TOMBSTONE_ERASED : TOMBSTONE_PRUNED;
    g_autoptr(GArray) ranges = record_ranges_new();
    if (!record_ranges_read(record, ranges))
        return VISIT_NEXT;
    for (guint i = 0; i < replacements->len; i++)
        if (!remove_from(&g_array_index(replacements, struct replacement, i), type, ranges, error))
            return VISIT_FAIL;
    return VISIT_NEXT;
}

/* Every damaged block is within the backup, so all later records can be read. */
static bool repeat_removals(struct snapshot *log, uint64_t first, GArray *replacements,
                            GError **error)
{
    g_auto(Selection) removals;
    selection_init(&removals);
    removals.first = first;
    removals.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_DOCUMENT);
    struct clause *kinds = selection_add_clause(&removals);
    clause_add_choice(kinds, FIELD_KIND, KIND_LOG_ERASE);
    clause_add_choice(kinds, FIELD_KIND, KIND_LOG_PRUNE);
    return snapshot_scan(log, &removals, repeat_removal, replacements, error);
}

static bool write_blocks(struct store *store, const GArray *replacements, GError **error)
{
    g_autoptr(Txn) txn = db_begin(store->db, DB_WRITE, error);
    struct head head;
    if (!txn || !head_read(txn, &head, error))
        return false;
    for (guint i = 0; i < replacements->len; i++) {
        const struct replacement *block = &g_array_index(replacements, struct replacement, i);
        if (!txn_put(txn, DB_BLOCKS, block->number, bytes_of(block->bytes), error))
            return false;
    }
    return txn_commit(txn, error);
}

bool store_repair_blocks(struct store *store, struct store *backup, uint64_t *repaired,
                         GError **error)
{
    g_autofree char *lock_path = g_build_filename(store->folder, REMOVAL_LOCK_FILE, NULL);
    g_autoptr(FileLock) lock = file_lock_take(lock_path, O_RDWR | O_CREAT, error);
    g_autoptr(Snapshot) log = lock ? snapshot_new(store, error) : NULL;
    g_autoptr(Snapshot) copy = log ? snapshot_new(backup, error) : NULL;
    if (!copy)
        return false;
    if (copy->pending_id != 0)
        return fail(error, ERROR_FAILED, "the backup has an unfinished removal: reindex it first");
    g_autoptr(GArray) replacements = g_array_new(false, false, sizeof(struct replacement));
    g_array_set_clear_func(replacements, replacement_clear);
    struct hashed_block *own = hashed_block_new(log, UINT64_MAX, false);
    struct hashed_block *spare = hashed_block_new(copy, UINT64_MAX, false);
    const bool found = find_replacements(own, spare, replacements, error);
    hashed_block_free(spare, copy);
    hashed_block_free(own, log);
    *repaired = replacements->len;
    return found && repeat_removals(log, snapshot_size(copy), replacements, error) &&
           write_blocks(store, replacements, error);
}

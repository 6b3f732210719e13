/*     pending = u8 type | u8 compact | for each range: varint first, varint count
 *
 * Blocks are rewritten in place, a few to a commit, so that a prune needs little free space and
 * does not starve writers. Every step is idempotent. */
#include "store/removal/removal.h"

#include "store/block/block_index.h"
#include "store/catalog/catalog_db.h"
#include "store/db/folder.h"
#include "store/log_writer.h"
#include "store/removal/block_rewrite.h"
#include "store/store_internal.h"

#include <fcntl.h>

enum {
    COMMIT_BYTES = 128 << 10, /* well below the size of the reserve file */
    COMMIT_BLOCKS = 16,
};

struct job {
    struct store *store;
    enum tombstone_type type;
    bool compact;
    GString *note;        /* a copy of the pending note, which may list millions of ranges */
    struct cursor unread; /* the rest of the note */
    GArray *ranges;       /* those that overlap the current block, and perhaps one more */
    struct view view;
    struct block *block;
};

typedef struct job Job;

static void job_clear(struct job *job)
{
    g_string_free(job->note, true);
    g_array_unref(job->ranges);
    view_clear(&job->view);
    block_free(job->block);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static struct job job_for(struct store *store)
{
    struct job job = {
        .store = store,
        .note = g_string_new(NULL),
        .ranges = g_array_new(false, false, sizeof(struct record_range)),
        .block = block_new(),
    };
    view_init(&job.view);
    return job;
}

static const struct record_range *range_at(const struct job *job, guint position)
{
    return &g_array_index(job->ranges, struct record_range, position);
}

/* Leaves the type 0 if nothing is pending. */
static bool read_pending(struct job *job, GError **error)
{
    g_autoptr(Txn) txn = db_begin(job->store->db, DB_LATEST, error);
    struct bytes note = { 0 };
    if (!txn || !txn_find(txn, DB_HEAD, PENDING_KEY, &note, error))
        return false;
    put_bytes(job->note, note.at, note.size);
    job->unread = cursor_over(bytes_of(job->note));
    job->type = (enum tombstone_type)cursor_u8(&job->unread);
    job->compact = cursor_u8(&job->unread) != 0;
    return !note.at || view_refresh(&job->view, txn, error);
}

static bool has_range_from(const struct job *job, uint64_t index)
{
    return job->ranges->len > 0 && range_at(job, job->ranges->len - 1)->first >= index;
}

/* Advances `job->ranges` to this block, and returns whether any range overlaps it. */
static bool overlaps_block(struct job *job, uint64_t number)
{
    const struct summary *summary = view_summary(&job->view, number);
    const uint64_t end = summary->first + summary->count;
    while (job->unread.left > 0 && !has_range_from(job, end)) {
        struct record_range range = { .first = cursor_varint(&job->unread) };
        range.count = cursor_varint(&job->unread);
        g_array_append_val(job->ranges, range);
    }
    guint passed = 0;
    while (passed < job->ranges->len &&
           range_at(job, passed)->first + range_at(job, passed)->count <= summary->first)
        passed++;
    if (passed > 0)
        g_array_remove_range(job->ranges, 0, passed);
    return job->ranges->len > 0 && range_at(job, 0)->first < end;
}

static bool put_summary(struct txn *txn, uint64_t number, const struct summary *summary,
                        GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    summary_encode(bytes, summary);
    return txn_put(txn, DB_SUMMARIES, number, bytes_of(bytes), error);
}

/* Rereads the head, since another process may have upgraded the log since our last transaction. */
static struct txn *begin_write(struct job *job, GError **error)
{
    g_autoptr(Txn) txn = db_begin(job->store->db, DB_WRITE, error);
    return txn && view_refresh(&job->view, txn, error) ? g_steal_pointer(&txn) : NULL;
}

static bool rewrite_one(struct job *job, struct txn *txn, uint64_t number, size_t *written,
                        GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    struct summary summary;
    if (!view_open_block(&job->view, txn, number, job->block, error) ||
        !block_load(job->block, ALL_FIELDS, error) ||
        !block_rewrite(job->block, job->type, range_at(job, 0), job->ranges->len, bytes, &summary,
                       error))
        return false;
    *written += bytes->len;
    return txn_put(txn, DB_BLOCKS, number, bytes_of(bytes), error) &&
           put_summary(txn, number, &summary, error);
}

/* Advances `number` through one commit's worth of blocks, but not past `end`. */
static bool rewrite_some(struct job *job, uint64_t *number, uint64_t end, GError **error)
{
    g_autoptr(Txn) txn = begin_write(job, error);
    if (!txn)
        return false;
    size_t written = 0;
    /* The first commits are of one block, since only their freed pages give space on a full
     * disk. */
    const uint64_t stop = MIN(end, *number + (*number < COMMIT_BLOCKS ? 1 : COMMIT_BLOCKS));
    for (; *number < stop && written < COMMIT_BYTES; ++*number)
        if (overlaps_block(job, *number) && !rewrite_one(job, txn, *number, &written, error))
            return false;
    return txn_commit(txn, error);
}

static bool reindex_group(struct job *job, uint64_t first, GError **error)
{
    g_autoptr(Txn) txn = begin_write(job, error);
    if (!txn || !block_index_drop_group(txn, first, error))
        return false;
    /* Blocks indexed as in format 1 must stay a prefix of the log, so only the last group of them
     * can switch to the current format. */
    struct head *head = &job->view.head;
    if (head->unfolded_blocks <= first + GROUP_BLOCKS)
        head->unfolded_blocks = MIN(head->unfolded_blocks, first);
    for (uint64_t number = first; number < MIN(first + GROUP_BLOCKS, head->blocks); number++) {
        if (!view_open_block(&job->view, txn, number, job->block, error) ||
            !block_load(job->block, INDEXED_FIELDS, error) ||
            !block_load(job->block, SUMMARISED_FIELDS, error))
            return false;
        const struct summary summary = block_summarise(job->block);
        if (!block_index_add(txn, head, number, job->block, error) ||
            !put_summary(txn, number, &summary, error))
            return false;
    }
    return head_write(txn, head, error) && txn_commit(txn, error);
}

static bool rewrite_all(struct job *job, GError **error)
{
    const uint64_t blocks = job->view.head.blocks;
    for (uint64_t number = 0; number < blocks;) {
        if (!overlaps_block(job, number)) {
            number++;
            continue;
        }
        const uint64_t group = number - number % GROUP_BLOCKS;
        const uint64_t end = MIN(group + GROUP_BLOCKS, blocks);
        while (number < end)
            if (!rewrite_some(job, &number, end, error))
                return false;
        if (!reindex_group(job, group, error))
            return false;
    }
    return true;
}

/* A new generation tells every catalog that it is out of date. The catalog file holds removed
 * values, so if it cannot be deleted the removal stays pending. */
static bool start_new_generation(struct job *job, GError **error)
{
    g_autoptr(Txn) txn = begin_write(job, error);
    if (!txn)
        return false;
    job->view.head.generation++;
    return head_write(txn, &job->view.head, error) && txn_commit(txn, error) &&
           catalog_db_remove(job->store->folder, error);
}

static bool clear_pending(struct job *job, GError **error)
{
    g_autoptr(Txn) txn = begin_write(job, error);
    return txn && txn_delete(txn, DB_HEAD, PENDING_KEY, error) && txn_commit(txn, error);
}

static bool replace_file(struct job *job, GError **error)
{
    g_autoptr(Txn) txn = begin_write(job, error);
    return txn && txn_compact(txn, error);
}

static bool compact(struct job *job, GError **error)
{
    if (job->type == TOMBSTONE_ERASED)
        return replace_file(job, error) ||
               fail_within(error, "the erased records are still in the file's free pages: ");
    /* If there is no space for a copy, later records reuse the pruned pages. */
    if (job->compact)
        (void)!replace_file(job, NULL);
    return true;
}

static bool finish(struct store *store, GError **error)
{
    g_auto(Job) job = job_for(store);
    if (!read_pending(&job, error))
        return false;
    if (!job.type)
        return true;
    folder_release_reserve(store->folder);
    const bool finished = rewrite_all(&job, error) && start_new_generation(&job, error) &&
                          compact(&job, error) && clear_pending(&job, error);
    folder_keep_reserve(store->folder);
    return finished;
}

static bool finish_growing_map(struct store *store, GError **error)
{
    while (!finish(store, error)) {
        if (!db_map_is_full(store->db))
            return false;
        g_clear_error(error);
    }
    return true;
}

static struct file_lock *lock_removals(const struct store *store, int flags, GError **error)
{
    g_autofree char *path = g_build_filename(store->folder, REMOVAL_LOCK_FILE, NULL);
    return file_lock_take(path, O_RDWR | O_CREAT | flags, error);
}

bool store_finish_removal(struct store *store, GError **error)
{
    g_auto(Job) job = job_for(store);
    if (!read_pending(&job, error))
        return false;
    g_autoptr(FileLock) lock = job.type ? lock_removals(store, O_NONBLOCK, NULL) : NULL;
    return !lock || finish_growing_map(store, error);
}

bool store_remove(struct store *store, const struct removal *removal, GError **error)
{
    g_autoptr(FileLock) lock = lock_removals(store, 0, error);
    if (!lock || !finish_growing_map(store, error))
        return false;
    g_autoptr(GString) pending = g_string_new(NULL);
    put_u8(pending, (uint8_t)removal->type);
    put_u8(pending, removal->compact);
    uint64_t end = 0;
    for (guint i = 0; i < removal->ranges->len; i++) {
        const struct record_range *range = &g_array_index(removal->ranges, struct record_range, i);
        put_varint(pending, range->first);
        put_varint(pending, range->count);
        end = range->first + range->count;
    }
    folder_release_reserve(store->folder);
    const struct append_request request = {
        .batches = &removal->records, .count = 1, .seal_to = end, .pending = bytes_of(pending)
    };
    return store_add(store, &request, error) && finish_growing_map(store, error);
}

static bool read_view(struct job *job, GError **error)
{
    g_autoptr(Txn) txn = db_begin(job->store->db, DB_LATEST, error);
    return txn && view_refresh(&job->view, txn, error);
}

/* The last group goes first, so that each one can switch from format 1 (see reindex_group()). */
bool store_reindex(struct store *store, GError **error)
{
    g_auto(Job) job = job_for(store);
    if (!read_view(&job, error))
        return false;
    for (uint64_t group = job.view.head.blocks / GROUP_BLOCKS + 1; group-- > 0;)
        if (!reindex_group(&job, group * GROUP_BLOCKS, error))
            return false;
    return start_new_generation(&job, error);
}

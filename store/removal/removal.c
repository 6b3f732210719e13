/*     pending = u8 type | u8 copy | for each range: varint first, varint count
 *
 * Blocks are rewritten in place, a few to a commit, so that a prune needs little free space and
 * does not starve writers. Every step is idempotent. An erasure whose copy of the file fails leaves
 * a note without ranges, and the next removal inherits that duty as COPY_REQUIRED. */
#include "store/removal/removal.h"

#include "store/block/block_index.h"
#include "store/catalog/catalog_db.h"
#include "store/db/folder.h"
#include "store/log_writer.h"
#include "store/removal/block_rewrite.h"
#include "store/store_internal.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    COMMIT_BYTES = 128 << 10, /* well below the size of the reserve file */
    COMMIT_BLOCKS = 16,
    QUICK_COPY_BYTES = 32 << 20,
    SPARSE_FILE_FACTOR = 3,
    COPY_REQUIRED = 2, /* format 1 wrote 1 after a prune, for a copy that can be left out */
};

struct job {
    struct store *store;
    enum tombstone_type type;
    bool must_copy;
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
    job->must_copy = cursor_u8(&job->unread) == COPY_REQUIRED || job->type == TOMBSTONE_ERASED;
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

static bool leave_only_the_copy(struct job *job, GError **error)
{
    static const uint8_t note[] = { TOMBSTONE_ERASED, COPY_REQUIRED };
    g_autoptr(Txn) txn = begin_write(job, error);
    return txn && txn_put(txn, DB_HEAD, PENDING_KEY, (struct bytes){ note, sizeof note }, error) &&
           txn_commit(txn, error);
}

/* Zeroed if the file cannot be examined. */
static struct stat database_facts(const struct store *store)
{
    g_autofree char *path = g_build_filename(store->folder, DATABASE_FILE, NULL);
    struct stat facts;
    return stat(path, &facts) == 0 ? facts : (struct stat){ 0 };
}

static bool replace_file(struct job *job, GError **error)
{
    g_autoptr(Txn) txn = begin_write(job, error);
    return txn && txn_compact(txn, error);
}

/* If there is no space for a copy, later records reuse the pruned pages. */
static bool shrink_file(struct store *store, const struct removal *removal, GError **error)
{
    g_auto(Job) job = job_for(store);
    g_autoptr(Txn) txn = begin_write(&job, error);
    uint64_t used = 0;
    if (!txn || !txn_used_bytes(txn, &used, error))
        return false;
    const struct stat old = database_facts(store);
    if (!removal->compact && used > QUICK_COPY_BYTES &&
        (uint64_t)old.st_size < SPARSE_FILE_FACTOR * used)
        return true;
    if (!txn_compact_if_room(txn, error))
        return false;
    if (removal->no_room)
        *removal->no_room = database_facts(store).st_ino == old.st_ino;
    return true;
}

/* A copy that fails sets `uncopied`, and is no error. */
static bool run_job(struct job *job, GError **uncopied, GError **error)
{
    const bool has_ranges = job->unread.left > 0;
    if (has_ranges && !(rewrite_all(job, error) && start_new_generation(job, error)))
        return false;
    if (job->must_copy && !replace_file(job, uncopied))
        return !has_ranges || leave_only_the_copy(job, error);
    return clear_pending(job, error);
}

static bool finish(struct store *store, GError **uncopied, GError **error)
{
    g_auto(Job) job = job_for(store);
    if (!read_pending(&job, error))
        return false;
    if (!job.type)
        return true;
    folder_release_reserve(store->folder);
    const bool finished = run_job(&job, uncopied, error);
    folder_keep_reserve(store->folder);
    return finished;
}

static bool finish_growing_map(struct store *store, GError **uncopied, GError **error)
{
    while (!finish(store, uncopied, error)) {
        if (!db_map_is_full(store->db))
            return false;
        g_clear_error(uncopied);
        g_clear_error(error);
    }
    return true;
}

static bool finish_with_copy(struct store *store, GError **error)
{
    g_autoptr(GError) uncopied = NULL;
    return finish_growing_map(store, &uncopied, error) &&
           (!uncopied ||
            fail(error, ERROR_FAILED, "the erased records are still in the file's free pages: %s",
                 uncopied->message));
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
    return !lock || finish_with_copy(store, error);
}

bool store_erasure_is_unfinished(struct store *store, bool *unfinished, GError **error)
{
    g_auto(Job) job = job_for(store);
    if (!read_pending(&job, error))
        return false;
    *unfinished = job.must_copy;
    return true;
}

bool store_remove(struct store *store, const struct removal *removal, GError **error)
{
    g_autoptr(FileLock) lock = lock_removals(store, 0, error);
    g_autoptr(GError) uncopied = NULL;
    if (!lock || !finish_growing_map(store, &uncopied, error))
        return false;
    g_autoptr(GString) pending = g_string_new(NULL);
    put_u8(pending, (uint8_t)removal->type);
    const bool inherits_copy = uncopied != NULL;
    put_u8(pending, inherits_copy ? COPY_REQUIRED : 0);
    g_clear_error(&uncopied);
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
    if (!store_add(store, &request, error))
        return false;
    if (removal->type == TOMBSTONE_ERASED)
        return finish_with_copy(store, error);
    return finish_growing_map(store, &uncopied, error) &&
           (inherits_copy || shrink_file(store, removal, error) ||
            fail_within(error, "the records are pruned, but the file could not be shrunk: "));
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

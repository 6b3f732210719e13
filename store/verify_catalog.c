/* Every row that the records call for must be in the catalog's file, and it must have no more. */
#include "store/counter_shelf.h"
#include "store/internal.h"
#include "store/verify.h"

#include <inttypes.h>

struct comparison {
    struct shelves *shelves;
    GString *page;
    uint64_t expected, stored, wrong; /* rows */
    uint64_t first_wrong;             /* a record's index, or NO_SINGLE_RECORD */
};

static bool compare_row(uint64_t index, struct bytes key, struct bytes row, void *context,
                        GError **error)
{
    struct comparison *comparison = context;
    bool more = false;
    if (!shelves_read(comparison->shelves, key, key, g_string_truncate(comparison->page, 0), &more,
                      error))
        return false;
    comparison->expected++;
    struct cursor in = cursor_over(bytes_of(comparison->page));
    if (in.left == 0 || !bytes_equal(cursor_blob(&in), key) ||
        !bytes_equal(cursor_blob(&in), row)) {
        comparison->wrong++;
        comparison->first_wrong = MIN(comparison->first_wrong, index);
    }
    return true;
}

static bool count_stored(struct comparison *comparison, GError **error)
{
    g_autoptr(GString) from = g_string_new(NULL);
    const struct bytes any = { (const uint8_t *)"", 0 };
    for (bool more = true; more;) {
        if (!shelves_read(comparison->shelves, any, bytes_of(from),
                          g_string_truncate(comparison->page, 0), &more, error))
            return false;
        for (struct cursor in = cursor_over(bytes_of(comparison->page)); in.left > 0;
             comparison->stored++) {
            const struct bytes key = cursor_blob(&in);
            cursor_blob(&in);
            /* With the NUL that follows a blob, it is the least key after this one. */
            put_bytes(g_string_truncate(from, 0), key.at, key.size + 1);
        }
    }
    return true;
}

/* Whether records may have gone since the snapshot's generation began. */
static bool find_removal(const struct snapshot *snapshot, bool *removing, GError **error)
{
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_LATEST, error);
    struct bytes pending;
    struct bytes bytes;
    struct head head;
    if (!txn || !txn_find(txn, DB_HEAD, PENDING_KEY, &pending, error) ||
        !txn_get(txn, DB_HEAD, HEAD_KEY, &bytes, error) || !head_decode(bytes, &head, error))
        return false;
    *removing = pending.at || head.generation != snapshot_generation(snapshot);
    return true;
}

static bool compare(struct shelves *shelves, struct snapshot *snapshot, uint64_t covered,
                    struct verification *result, GError **error)
{
    g_autoptr(GString) page = g_string_new(NULL);
    struct comparison comparison = { .shelves = shelves,
                                     .page = page,
                                     .first_wrong = NO_SINGLE_RECORD };
    if (!catalog_rows(snapshot, 0, covered, compare_row, &comparison, error) ||
        !counter_shelf_rows(snapshot, covered, compare_row, &comparison, error) ||
        !count_stored(&comparison, error))
        return false;
    if (comparison.wrong == 0 && comparison.stored == comparison.expected)
        return true;
    if (!find_removal(snapshot, &result->catalog_unchecked, error))
        return false;
    if (result->catalog_unchecked)
        return true;
    if (comparison.wrong == 0)
        return fail(error, ERROR_DAMAGED, "the catalog has rows that no record accounts for");
    if (comparison.first_wrong == NO_SINGLE_RECORD)
        return fail(error, ERROR_DAMAGED, "the catalog misstates a source's sequence numbers");
    verification_locate(result, comparison.first_wrong);
    return fail(error, ERROR_DAMAGED, "the catalog lacks or misstates record %" PRIu64,
                comparison.first_wrong);
}

/* The snapshot is taken after the file's transaction began, so it has all that the file covers. */
static bool check_file(struct store *store, struct shelves *shelves, struct coverage_mark mark,
                       struct verification *result, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    if (!snapshot)
        return false;
    struct coverage_mark ours = mark;
    if (mark.size > snapshot_size(snapshot))
        return true;
    if (mark.size > 0 && !catalog_mark_at(snapshot, mark.size, &ours, error))
        return false;
    return ours.fingerprint != mark.fingerprint ||
           compare(shelves, snapshot, mark.size, result, error);
}

bool verify_catalog(struct store *store, struct verification *result, GError **error)
{
    if (!shelves_exist(store_folder(store)))
        return true;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Shelves) shelves = shelves_open(store_folder(store), &cause);
    struct coverage_mark mark;
    const bool opened = shelves && shelves_begin(shelves, SHELVES_READ, &mark, &cause);
    if (opened && check_file(store, shelves, mark, result, &cause))
        return true;
    result->catalog_unchecked = g_error_matches(cause, SHELVES_ERROR, SHELVES_UNAVAILABLE);
    if (!opened || result->catalog_unchecked)
        return true;
    if (cause->domain == SHELVES_ERROR)
        return fail(error, ERROR_DAMAGED, "%s", cause->message);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* Every row that the records call for must be in the catalog's file, and it must have no more. */
#include "base/sorter.h"
#include "store/catalog/catalog_counters.h"
#include "store/catalog/catalog_traces.h"
#include "store/proof/verify.h"
#include "store/store_internal.h"

#include <inttypes.h>

struct comparison {
    struct sorter *expected; /* each value is a record's index, and then its row */
    GString *value;
    struct pair next; /* the next expected row, if `more` */
    bool more;
    uint64_t wrong, extra; /* rows */
    uint64_t first_wrong;  /* a record's index, or NO_SINGLE_RECORD */
};

static void expect_row(uint64_t index, struct bytes key, struct bytes row, void *context)
{
    struct comparison *comparison = context;
    put_varint(g_string_truncate(comparison->value, 0), index);
    put_bytes(comparison->value, row.at, row.size);
    sorter_add(comparison->expected, (struct pair){ key, bytes_of(comparison->value) });
}

/* Compares the next expected row with `stored`, the file's row with that key or NULL, and
 * advances. */
static void compare_next(struct comparison *comparison, const struct bytes *stored)
{
    struct cursor in = cursor_over(comparison->next.value);
    const uint64_t index = cursor_varint(&in);
    if (!stored || !bytes_equal(cursor_bytes(&in, in.left), *stored)) {
        comparison->wrong++;
        comparison->first_wrong = MIN(comparison->first_wrong, index);
    }
    comparison->more = sorter_next(comparison->expected, &comparison->next);
}

static bool compare_row(struct pair stored, void *context)
{
    struct comparison *comparison = context;
    while (comparison->more && key_compare(comparison->next.key, stored.key) < 0)
        compare_next(comparison, NULL);
    if (comparison->more && bytes_equal(comparison->next.key, stored.key))
        compare_next(comparison, &stored.value);
    else
        comparison->extra++;
    return true;
}

/* In a sound file, one walk proves that the keys rise throughout, and so that a search finds each.
 */
static bool compare_rows(struct comparison *comparison, struct catalog_db *db, GError **error)
{
    comparison->more = sorter_next(comparison->expected, &comparison->next);
    const struct bytes least = { (const uint8_t *)"", 0 };
    if (!catalog_db_check_structure(db, error) ||
        !catalog_db_walk(db, least, compare_row, comparison, error))
        return false;
    while (comparison->more)
        compare_next(comparison, NULL);
    return sorter_check(comparison->expected, error);
}

/* Whether records may have gone since the snapshot's generation began. */
static bool find_removal(const struct snapshot *snapshot, bool *removing, GError **error)
{
    g_autoptr(Txn) txn = db_begin(snapshot->store->db, DB_LATEST, error);
    struct bytes pending;
    struct head head;
    if (!txn || !txn_find(txn, DB_HEAD, PENDING_KEY, &pending, error) ||
        !head_read(txn, &head, error))
        return false;
    *removing = pending.at || head.generation != snapshot_generation(snapshot);
    return true;
}

static bool compare(struct catalog_db *db, struct snapshot *snapshot, uint64_t covered,
                    struct verification *result, GError **error)
{
    g_autoptr(Sorter) expected = sorter_new(SORTER_BYTES);
    g_autoptr(GString) value = g_string_new(NULL);
    struct comparison comparison = { expected, value, .first_wrong = NO_SINGLE_RECORD };
    if (!catalog_rows(snapshot, 0, covered, expect_row, &comparison, error) ||
        !catalog_attributed_range_rows(snapshot, 0, covered, expect_row, &comparison, error) ||
        !catalog_counters_rows(snapshot, covered, expect_row, &comparison, error) ||
        !compare_rows(&comparison, db, error))
        return false;
    if (comparison.wrong == 0 && comparison.extra == 0)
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
static bool check_file(struct store *store, struct catalog_db *db, struct coverage_mark mark,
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
    return ours.fingerprint != mark.fingerprint || compare(db, snapshot, mark.size, result, error);
}

bool verify_catalog(struct store *store, struct verification *result, GError **error)
{
    if (!catalog_db_exists(store_folder(store)))
        return true;
    g_autoptr(GError) cause = NULL;
    g_autoptr(CatalogDb) db = catalog_db_open(store_folder(store), &cause);
    struct coverage_mark mark;
    const bool opened = db && catalog_db_begin(db, CATALOG_DB_READ, &mark, &cause);
    if (opened && check_file(store, db, mark, result, &cause))
        return true;
    result->catalog_unchecked = g_error_matches(cause, CATALOG_DB_ERROR, CATALOG_DB_UNAVAILABLE);
    if (!opened || result->catalog_unchecked)
        return true;
    if (cause->domain == CATALOG_DB_ERROR)
        return fail(error, ERROR_DAMAGED, "%s", cause->message);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

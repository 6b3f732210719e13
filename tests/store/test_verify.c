/* Verification of real logs with tombstones, and of logs doctored with sound checksums. */
#include "store/block/block_index.h"
#include "store/catalog/catalog_rows.h"
#include "store/proof/verify.h"
#include "store/removal/record_ranges.h"
#include "store/store_internal.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

#include <sqlite3.h>

enum {
    RECORDS = 2 * BLOCK_RECORDS + 100,
    START_EVERY = 1000,
};

static void grow(struct store *store, size_t count)
{
    g_autoptr(Batch) batch = batch_new();
    for (size_t i = 0; i < count; i++) {
        g_autofree char *task = g_strdup_printf("task-%zu", i / START_EVERY);
        struct event event;
        event_init_log(&event, i % START_EVERY == 0 ? KIND_TASK_START : KIND_ACTION);
        event_set_text(&event, FIELD_TASK, task);
        event_set_number(&event, FIELD_SEQ, (int64_t)i);
        batch_add(batch, &event);
    }
    append_and_reset(store, batch);
}

static struct store *log_of(size_t count)
{
    struct store *store = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    grow(store, count);
    return store;
}

static struct snapshot *snapshot_of(struct store *store)
{
    struct snapshot *snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    return snapshot;
}

/* Removes `gone`, with a record of this kind that lists `listed`. */
static void remove_range(struct store *store, enum tombstone_type type, struct record_range gone,
                         enum kind kind, struct record_range listed)
{
    g_autoptr(GArray) ranges = g_array_append_vals(record_ranges_new(), &listed, 1);
    g_autoptr(Batch) records = batch_new();
    g_autoptr(json_t) facts = json_object();
    struct event record;
    event_init_log(&record, kind);
    record_ranges_write(ranges, &record, facts, records);
    g_array_index(ranges, struct record_range, 0) = gone;
    assert_ok(store_remove(store, &(struct removal){ type, ranges, .records = records }, &error));
}

static void prune(struct store *store, struct record_range range)
{
    remove_range(store, TOMBSTONE_PRUNED, range, KIND_LOG_PRUNE, range);
}

static bool verify(struct store *store, const char *checkpoint, struct verification *result,
                   GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    return verify_log(snapshot, &(struct anchors){ .checkpoint = checkpoint }, result, error) &&
           verify_derived(store, result, error);
}

static void update_catalog(struct store *store)
{
    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    g_autoptr(Catalog) catalog = NULL;
    assert_ok(catalog = catalog_open(snapshot, &error));
}

/* Returns the first damaged record, or UINT64_MAX. */
static uint64_t find_and_repair(struct store *store, const char *finding)
{
    struct verification damaged;
    struct verification repaired;
    assert_fails(verify(store, NULL, &damaged, &error), finding);
    assert_true(damaged.derived);
    assert_ok(store_reindex(store, &error) && verify(store, NULL, &repaired, &error));
    return damaged.located ? damaged.first_damaged : UINT64_MAX;
}

TEST(listed_tombstones_are_counted_even_by_an_earlier_snapshot)
{
    g_autoptr(Store) store = log_of(RECORDS);
    g_autoptr(Snapshot) earlier = snapshot_of(store);
    prune(store, (struct record_range){ 3, 5000 });
    remove_range(store, TOMBSTONE_ERASED, (struct record_range){ 6000, 2 }, KIND_LOG_ERASE,
                 (struct record_range){ 6000, 5 });
    struct verification result;
    assert_ok(verify(store, snapshot_checkpoint(earlier), &result, &error));
    assert_int_equal(result.records, RECORDS + 2);
    assert_int_equal(result.pruned, 5000);
    assert_int_equal(result.erased, 2);
    assert_int_equal(result.lingering, 3);
    assert_ok(verify_log(earlier, &(struct anchors){ 0 }, &result, &error));
    assert_int_equal(result.records, RECORDS);
}

TEST(a_tombstone_needs_a_record_of_its_own_kind_that_lists_all_of_it)
{
    static const struct {
        enum kind kind;
        struct record_range listed;
        uint64_t first_damaged;
    } cases[] = {
        { KIND_LOG_PRUNE, { 10, 5 }, 10 },
        { KIND_LOG_ERASE, { 11, 4 }, 10 },
        { KIND_LOG_ERASE, { 10, 4 }, 14 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Store) store = log_of(50);
        remove_range(store, TOMBSTONE_ERASED, (struct record_range){ 10, 5 }, cases[i].kind,
                     cases[i].listed);
        struct verification result;
        assert_fails(verify(store, NULL, &result, &error), "was removed, and no later");
        assert_int_equal(result.first_damaged, cases[i].first_damaged);
    }
}

TEST(a_checkpoint_inside_a_pruned_run_is_checked_if_its_root_survives)
{
    g_autoptr(Store) store = log_of(777);
    g_autoptr(Snapshot) lost = snapshot_of(store);
    grow(store, BLOCK_RECORDS - 777);
    g_autoptr(Snapshot) at_a_block = snapshot_of(store);
    assert_int_equal(snapshot_size(at_a_block), BLOCK_RECORDS);
    grow(store, RECORDS);
    prune(store, (struct record_range){ 0, RECORDS });
    struct verification result;
    assert_fails(verify(store, snapshot_checkpoint(lost), &result, &error), "cannot be checked");
    assert_true(result.uncheckable && !result.located);
    assert_ok(verify(store, snapshot_checkpoint(at_a_block), &result, &error));
}

static void index_second_block_as(struct store *store, const struct block *block)
{
    g_autoptr(Txn) txn = NULL;
    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    assert_ok(block_index_add(txn, &(struct head){ 0 }, 1, block, &error) &&
              txn_commit(txn, &error));
}

TEST(missing_and_extra_postings_show)
{
    g_autoptr(Store) store = log_of(RECORDS);
    g_autoptr(Block) block = block_new();
    index_second_block_as(store, block);
    assert_int_equal(find_and_repair(store, "leaves out"), BLOCK_RECORDS);

    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    struct txn *txn = NULL;
    assert_ok(txn = db_begin(store->db, DB_READ, &error));
    assert_ok(snapshot_open_block(snapshot, txn, 1, block, &error) &&
              block_load(block, ALL_FIELDS, &error));
    txn_end(txn);
    prune(store, (struct record_range){ 5000, START_EVERY });
    index_second_block_as(store, block);
    assert_int_equal(find_and_repair(store, "do not have"), BLOCK_RECORDS);
}

TEST(a_doctored_summary_shows)
{
    g_autoptr(Store) store = log_of(RECORDS);
    g_autoptr(Snapshot) snapshot = snapshot_of(store);
    struct summary summary = *view_summary(&snapshot->view, 1);
    summary.kinds = UINT64_C(1) << KIND_ACTION;
    g_autoptr(GString) bytes = g_string_new(NULL);
    summary_encode(bytes, &summary);
    struct txn *txn = NULL;
    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    assert_ok(txn_put(txn, DB_SUMMARIES, 1, bytes_of(bytes), &error) && txn_commit(txn, &error));
    txn_end(txn);
    assert_int_equal(find_and_repair(store, "summary of block 1"), BLOCK_RECORDS);
}

static void edit_catalog(struct store *store, const char *sql)
{
    update_catalog(store);
    g_autofree char *path = g_build_filename(store_folder(store), "catalog.sqlite", NULL);
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

static void forge_start(struct store *store, const char *task, uint64_t index)
{
    update_catalog(store);
    g_autoptr(GString) key = g_string_new(NULL);
    catalog_put_prefix(key, CATALOG_STARTS, task);
    put_be64(key, index);
    g_autoptr(CatalogDb) db = NULL;
    struct coverage_mark mark;
    assert_ok(db = catalog_db_open(store_folder(store), &error));
    assert_ok(catalog_db_begin(db, CATALOG_DB_WRITE, &mark, &error));
    catalog_db_add(db, bytes_of(key), bytes_of(key));
    assert_ok(catalog_db_commit(db, mark, &error));
}

TEST(missing_forged_and_extra_catalog_rows_show)
{
    g_autoptr(Store) store = log_of(RECORDS);
    edit_catalog(store, "DELETE FROM shelved WHERE key < x'01'");
    assert_int_equal(find_and_repair(store, "lacks or misstates"), 0);
    edit_catalog(store, "DELETE FROM shelved WHERE key >= x'ff'");
    find_and_repair(store, "sequence numbers");
    edit_catalog(store, "UPDATE shelved SET checksum = 1");
    find_and_repair(store, "malformed");
    forge_start(store, "task-3", 3 * (uint64_t)START_EVERY);
    assert_int_equal(find_and_repair(store, "lacks or misstates"), 3 * START_EVERY);
    forge_start(store, "invented", 0);
    find_and_repair(store, "no record accounts for");
}

TEST(a_catalog_may_be_behind_or_built_in_steps)
{
    g_autoptr(Store) store = log_of(10);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(Batch) batch = batch_new();
    g_auto(Arena) arena = { 0 };
    for (size_t step = 0; step < 12; step++) {
        update_catalog(store);
        for (size_t i = 0; i < 400; i++) {
            struct event event;
            random_event(random, &arena, &event);
            event_set_text(&event, FIELD_SOURCE, "shared");
            event_set_number(&event, FIELD_SEQ, g_rand_int_range(random, 0, 300));
            batch_add(batch, &event);
        }
        append_and_reset(store, batch);
        struct verification result;
        assert_ok(verify(store, NULL, &result, &error));
        assert_false(result.catalog_unchecked);
    }
}

struct churn {
    struct store *store;
    gint done;
};

static gpointer churn_log(gpointer context)
{
    struct churn *churn = context;
    for (uint64_t round = 0; round < 8; round++) {
        const struct record_range erased = { round * 1000 + 900, 3 };
        update_catalog(churn->store);
        prune(churn->store, (struct record_range){ round * 1000, 900 });
        grow(churn->store, 700);
        update_catalog(churn->store);
        remove_range(churn->store, TOMBSTONE_ERASED, erased, KIND_LOG_ERASE, erased);
    }
    g_atomic_int_set(&churn->done, true);
    return NULL;
}

TEST(writing_and_removing_meanwhile_raise_no_alarm)
{
    g_autoptr(Store) store = log_of(RECORDS);
    struct churn churn = { store, false };
    GThread *thread = g_thread_new("churn", churn_log, &churn);
    g_autoptr(GError) alarm = NULL;
    struct verification result;
    while (verify(store, NULL, &result, &alarm) && !g_atomic_int_get(&churn.done))
        continue;
    g_thread_join(thread);
    assert_string_equal(alarm ? alarm->message : "", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listed_tombstones_are_counted_even_by_an_earlier_snapshot),
        cmocka_unit_test(a_tombstone_needs_a_record_of_its_own_kind_that_lists_all_of_it),
        cmocka_unit_test(a_checkpoint_inside_a_pruned_run_is_checked_if_its_root_survives),
        cmocka_unit_test(missing_and_extra_postings_show),
        cmocka_unit_test(a_doctored_summary_shows),
        cmocka_unit_test(missing_forged_and_extra_catalog_rows_show),
        cmocka_unit_test(a_catalog_may_be_behind_or_built_in_steps),
        cmocka_unit_test(writing_and_removing_meanwhile_raise_no_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

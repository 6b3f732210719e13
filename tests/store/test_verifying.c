/* A verifying snapshot, on a log whose derived data was rewritten with sound checksums. */
#include "store/block/block_index.h"
#include "store/proof/verify.h"
#include "store/store_internal.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

/* One sealed block, all of it the work of one task at time 1000. */
static struct store *log_of(const char *task)
{
    struct store *store = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    g_autoptr(Batch) batch = batch_new();
    for (size_t i = 0; i <= BLOCK_RECORDS; i++) {
        struct event event;
        event_init_log(&event, KIND_ACTION);
        event_set_number(&event, FIELD_TIME, 1000);
        event_set_text(&event, FIELD_TASK, i < BLOCK_RECORDS ? task : NULL);
        batch_add(batch, &event);
    }
    append_and_reset(store, batch);
    return store;
}

static struct snapshot *take_snapshot(struct store *store, bool verifying)
{
    struct snapshot *snapshot = NULL;
    struct verification result;
    assert_ok(snapshot = snapshot_new(store, &error));
    if (verifying) {
        snapshot_start_verifying(snapshot);
        assert_ok(verify_log(snapshot, &(struct anchors){ 0 }, &result, &error));
    }
    return snapshot;
}

static enum visit count_record(struct event *record G_GNUC_UNUSED, void *count,
                               GError **error G_GNUC_UNUSED)
{
    ++*(size_t *)count;
    return VISIT_NEXT;
}

static size_t count_task(struct store *store, bool verifying, int64_t since)
{
    g_autoptr(Snapshot) snapshot = take_snapshot(store, verifying);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.since = since;
    clause_add_text(selection_add_clause(&selection), FIELD_TASK, "theft");
    size_t count = 0;
    assert_ok(snapshot_scan(snapshot, &selection, count_record, &count, &error));
    return count;
}

static void overwrite(struct store *store, enum db_table table, struct bytes value)
{
    g_autoptr(Txn) txn = NULL;
    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    assert_ok(txn_put(txn, table, 0, value, &error) && txn_commit(txn, &error));
}

static void set_times(struct store *store, int64_t time)
{
    g_autoptr(Snapshot) snapshot = take_snapshot(store, false);
    struct summary summary = *view_summary(&snapshot->view, 0);
    summary.earliest = summary.latest = time;
    g_autoptr(GString) bytes = g_string_new(NULL);
    summary_encode(bytes, &summary);
    overwrite(store, DB_SUMMARIES, bytes_of(bytes));
}

static void index_as_empty(struct store *store)
{
    g_autoptr(Block) empty = block_new();
    g_autoptr(Txn) txn = NULL;
    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    assert_ok(block_index_add(txn, &(struct head){ 0 }, 0, empty, &error) &&
              txn_commit(txn, &error));
}

TEST(a_doctored_index_hides_nothing)
{
    g_autoptr(Store) store = log_of("theft");
    assert_int_equal(count_task(store, false, 0), BLOCK_RECORDS);
    index_as_empty(store);
    assert_int_equal(count_task(store, false, 0), 0);
    assert_int_equal(count_task(store, true, 0), BLOCK_RECORDS);
}

TEST(a_doctored_summary_neither_hides_nor_adds)
{
    g_autoptr(Store) store = log_of("theft");
    set_times(store, 5);
    assert_int_equal(count_task(store, false, 500), 0);
    assert_int_equal(count_task(store, true, 500), BLOCK_RECORDS);
    set_times(store, 3000);
    assert_int_equal(count_task(store, false, 2000), BLOCK_RECORDS);
    assert_int_equal(count_task(store, true, 2000), 0);
}

TEST(a_block_replaced_after_the_check_is_damage)
{
    g_autoptr(Store) store = log_of("theft");
    g_autoptr(Store) other = log_of("other");
    g_autoptr(Snapshot) snapshot = take_snapshot(store, true);
    g_autoptr(Txn) txn = NULL;
    struct bytes block;
    assert_ok(txn = db_begin(other->db, DB_READ, &error));
    assert_ok(txn_get(txn, DB_BLOCKS, 0, &block, &error));
    overwrite(store, DB_BLOCKS, block);

    g_auto(Selection) everything;
    selection_init(&everything);
    size_t count = 0;
    assert_fails(snapshot_scan(snapshot, &everything, count_record, &count, &error),
                 "not the one that was checked");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_doctored_index_hides_nothing),
        cmocka_unit_test(a_doctored_summary_neither_hides_nor_adds),
        cmocka_unit_test(a_block_replaced_after_the_check_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

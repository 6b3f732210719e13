#include "store/block/block.h"
#include "store/proof/bundle.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

enum {
    RECORDS = 6 * BLOCK_RECORDS + 700,
    PRUNED_FIRST = 3000,
    PRUNED_COUNT = 4 * BLOCK_RECORDS,
    ERASED = 2000,
};

static struct bundle_check checked;

static void check_printed(const void *bytes, size_t size, void *context G_GNUC_UNUSED)
{
    g_autoptr(GString) line = g_string_new_len(bytes, (gssize)size - 1);
    assert_ok((checked.note ? bundle_check_line : bundle_check_start)(&checked, line, &error));
}

static void remove_range(struct store *store, enum tombstone_type type, struct record_range range)
{
    g_autoptr(GArray) ranges = record_ranges_new();
    g_array_append_val(ranges, range);
    g_autoptr(Batch) records = batch_new();
    g_autoptr(json_t) facts = json_object();
    struct event record;
    event_init_log(&record, type == TOMBSTONE_ERASED ? KIND_LOG_ERASE : KIND_LOG_PRUNE);
    record_ranges_write(ranges, &record, facts, records);
    const struct removal removal = { .type = type, .ranges = ranges, .records = records };
    assert_ok(store_remove(store, &removal, &error));
}

static void check_pair(struct store *store, uint64_t first, uint64_t last, bool unbroken)
{
    g_autoptr(Snapshot) snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    g_autoptr(Picks) picks = picks_new(snapshot_size(snapshot));
    picks_add(picks, first);
    picks_add(picks, last);
    assert_ok(!unbroken || picks_make_unbroken(picks, snapshot, &error));
    checked = (struct bundle_check){ 0 };
    assert_ok(bundle_write(snapshot, picks, check_printed, NULL, &error));
    struct checkpoint checkpoint;
    assert_ok(
        checkpoint_verify(checked.note, snapshot_verifier_key(snapshot), &checkpoint, &error));
    assert_ok(bundle_check_finish(&checked, &checkpoint, &error));
    assert_int_equal(checked.erased, unbroken && first < ERASED && ERASED < last);
    assert_int_equal(checked.pruned,
                     unbroken && first < PRUNED_FIRST && PRUNED_FIRST < last ? PRUNED_COUNT : 0);
    bundle_check_clear(&checked);
}

TEST(bundles_hold_around_and_across_tombstones)
{
    g_autoptr(Store) store = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    g_autoptr(Batch) batch = batch_new();
    struct event event;
    event_init_log(&event, KIND_ACTION);
    for (size_t i = 0; i < RECORDS; i++)
        batch_add(batch, &event);
    append_and_reset(store, batch);
    remove_range(store, TOMBSTONE_ERASED, (struct record_range){ ERASED, 1 });
    remove_range(store, TOMBSTONE_PRUNED, (struct record_range){ PRUNED_FIRST, PRUNED_COUNT });

    const uint64_t ends[] = { 0, PRUNED_FIRST - 1, PRUNED_FIRST + PRUNED_COUNT, RECORDS - 1 };
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        for (size_t j = i; j < G_N_ELEMENTS(ends); j++) {
            check_pair(store, ends[i], ends[j], false);
            check_pair(store, ends[i], ends[j], true);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bundles_hold_around_and_across_tombstones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

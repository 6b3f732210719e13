/* A snapshot that a removal overtakes, on the paths that open no block of it. */
#include "store/catalog/catalog.h"
#include "store/db/layout.h"
#include "store/removal/record_ranges.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

enum {
    RECORDS = BLOCK_RECORDS + 10
};

static struct store *log_with_ann_at(uint64_t index)
{
    struct store *store = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    g_autoptr(Batch) batch = batch_new();
    for (uint64_t i = 0; i < RECORDS; i++) {
        struct event event;
        event_init(&event);
        event_set_number(&event, FIELD_TIME, (int64_t)i);
        event_set_number(&event, FIELD_KIND, KIND_ACTION);
        event_set_number(&event, FIELD_COMPONENT, COMPONENT_HARNESS);
        event_set_text(&event, FIELD_PRINCIPAL, i == index ? "ann" : "bob");
        batch_add(batch, &event);
    }
    append_and_reset(store, batch);
    return store;
}

static struct snapshot *snapshot_before_erasing(struct store *store, uint64_t index)
{
    struct snapshot *snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    snapshot_refuse_removals(snapshot);
    g_autoptr(GArray) ranges = record_ranges_new();
    record_ranges_add(ranges, index);
    struct event record;
    event_init_log(&record, KIND_LOG_ERASE);
    g_autoptr(Batch) records = batch_new();
    g_autoptr(json_t) facts = json_object();
    record_ranges_write(ranges, &record, facts, records);
    const struct removal removal = { .type = TOMBSTONE_ERASED,
                                     .ranges = ranges,
                                     .records = records };
    assert_ok(store_remove(store, &removal, &error));
    return snapshot;
}

static enum visit ignore(struct event *record G_GNUC_UNUSED, void *context G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
    return VISIT_NEXT;
}

TEST(the_index_cannot_hide_what_was_removed)
{
    g_autoptr(Store) store = log_with_ann_at(7);
    g_autoptr(Snapshot) snapshot = snapshot_before_erasing(store, 7);
    g_auto(Selection) anns;
    selection_init(&anns);
    clause_add_text(selection_add_clause(&anns), FIELD_PRINCIPAL, "ann");
    assert_fails(snapshot_scan(snapshot, &anns, ignore, NULL, &error), "pruned or erased while");
}

TEST(nor_can_a_later_catalog_even_for_the_tail)
{
    g_autoptr(Store) store = log_with_ann_at(RECORDS - 1);
    g_autoptr(Snapshot) snapshot = snapshot_before_erasing(store, RECORDS - 1);
    g_autoptr(Snapshot) later = NULL;
    g_autoptr(Catalog) rebuilt = NULL;
    assert_ok(later = snapshot_new(store, &error));
    assert_ok(rebuilt = catalog_open(later, &error));
    assert_fails(catalog_open(snapshot, &error), "pruned or erased while");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_cannot_hide_what_was_removed),
        cmocka_unit_test(nor_can_a_later_catalog_even_for_the_tail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "event/row.h"
#include "store/removal/removal.h"
#include "store/store_internal.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

static struct store *new_log(void)
{
    struct store *store = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    return store;
}

static struct head head_of(struct store *store)
{
    g_autoptr(Snapshot) snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    return snapshot->view.head;
}

TEST(the_head_lists_the_fields_and_values_that_were_stored)
{
    g_autoptr(Store) store = new_log();
    struct event event;
    event_init_log(&event, KIND_SPAN_MODEL);
    event_set_text(&event, FIELD_PARENT_SPAN_ID, "00f067aa0ba902b7");
    assert_ok(append_one(store, &event, &error));
    event_init_log(&event, KIND_ACTION);
    assert_ok(append_one(store, &event, &error));

    const struct features features = head_of(store).features;
    assert_int_equal(features.highest[FIELD_KIND], KIND_SPAN_MODEL);
    assert_int_equal(features.highest[FIELD_PARENT_SPAN_ID], 1);
    assert_int_equal(features.highest[FIELD_EFFECT_SOURCE], 0);
}

TEST(an_unused_field_of_a_later_program_does_not_matter)
{
    const uint8_t highest[FIELD_COUNT + 1] = { [FIELD_TIME] = 1 };
    g_autoptr(GString) bytes = g_string_new(NULL);
    put_varint(bytes, 0);
    put_varint(bytes, 0);
    put_blob(bytes, highest, sizeof highest);
    struct cursor in = cursor_over(bytes_of(bytes));
    struct features features;
    assert_ok(features_decode(&in, &features, &error));
    assert_true(cursor_finished(&in));
}

TEST(a_running_writer_stops_when_the_log_becomes_newer)
{
    g_autoptr(Store) store = new_log();
    struct event event;
    event_init_log(&event, KIND_LOG_HOLD);
    assert_ok(append_one(store, &event, &error));

    struct head head = head_of(store);
    head.features.writer_flags |= UINT64_C(1) << 63;
    g_autoptr(GString) longer = g_string_new(NULL);
    head_encode(longer, &head);
    put_varint(longer, 7); /* what the flag adds */
    struct txn *txn = NULL;
    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    assert_ok(txn_put(txn, DB_HEAD, HEAD_KEY, bytes_of(longer), &error) && txn_commit(txn, &error));
    txn_end(txn);

    assert_fails(append_one(store, &event, &error), "use a newer aalog");
    assert_fails(store_reindex(store, &error), "use a newer aalog");
    assert_int_equal(head_of(store).end.tree.size, 1);
}

TEST(a_later_table_starts_empty_and_is_copied)
{
    const enum db_table later = 200;
    const struct bytes value = { (const uint8_t *)"value", 5 };
    g_autoptr(Store) store = new_log();
    struct bytes found;
    struct txn *txn = NULL;
    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    assert_ok(txn_find(txn, later, HEAD_KEY, &found, &error));
    assert_null(found.at);
    assert_ok(txn_put(txn, later, HEAD_KEY, value, &error) && txn_commit(txn, &error));
    txn_end(txn);

    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    assert_ok(txn_compact(txn, &error));
    txn_end(txn);

    assert_int_equal(head_of(store).end.tree.size, 0);
    assert_ok(txn = db_begin(store->db, DB_LATEST, &error));
    assert_ok(txn_get(txn, later, HEAD_KEY, &found, &error));
    assert_true(bytes_equal(found, value));
    txn_end(txn);
}

TEST(every_field_has_a_bit_on_disk_and_no_other_bit_is_taken)
{
    FOR_EACH_FIELD(id, ALL_FIELDS) {
        g_autoptr(GString) bytes = g_string_new(NULL);
        put_field_set(bytes, FIELD_BIT(id));
        assert_int_equal(bytes->len, id < 63 ? 8 : 16);
        struct cursor in = cursor_over(bytes_of(bytes));
        assert_true(cursor_field_set(&in) == FIELD_BIT(id) && cursor_finished(&in));
    }
    g_autoptr(GString) bytes = g_string_new(NULL);
    put_le64(bytes, UINT64_C(1) << 63);
    put_le64(bytes, UINT64_C(1) << 63);
    struct cursor in = cursor_over(bytes_of(bytes));
    assert_true(cursor_field_set(&in) == 0 && in.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_head_lists_the_fields_and_values_that_were_stored),
        cmocka_unit_test(an_unused_field_of_a_later_program_does_not_matter),
        cmocka_unit_test(a_running_writer_stops_when_the_log_becomes_newer),
        cmocka_unit_test(a_later_table_starts_empty_and_is_copied),
        cmocka_unit_test(every_field_has_a_bit_on_disk_and_no_other_bit_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

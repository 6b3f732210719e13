#include "store/block/block_index.h"
#include "store/proof/verify.h"
#include "store/removal/removal.h"
#include "store/store_internal.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

/* The first record of block n has the principal "Zoë-n@Example.com" and the trace "trace-n". */
static void append_blocks(struct store *store, int first, int count)
{
    g_autoptr(Batch) batch = batch_new();
    for (int number = first; number < first + count; number++) {
        g_autofree char *principal = g_strdup_printf("Zo\u00eb-%d@Example.com", number);
        g_autofree char *resource = g_strdup_printf("s3://bucket/Report-%d", number);
        g_autofree char *trace = g_strdup_printf("trace-%d", number);
        for (int row = 0; row < BLOCK_RECORDS; row++) {
            struct event event;
            event_init(&event);
            event_set_number(&event, FIELD_TIME, number);
            event_set_number(&event, FIELD_KIND, KIND_ACTION);
            event_set_number(&event, FIELD_COMPONENT, COMPONENT_HARNESS);
            event_set_text(&event, FIELD_PRINCIPAL, row == 0 ? principal : NULL);
            event_set_text(&event, FIELD_ACTOR, row == 0 ? principal : NULL);
            event_set_text(&event, FIELD_RESOURCE, row == 0 ? resource : NULL);
            event_set_text(&event, FIELD_TRACE_ID, row == 0 ? trace : NULL);
            batch_add(batch, &event);
        }
        append_and_reset(store, batch);
    }
}

static struct store *log_of_blocks(int count)
{
    struct store *store = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    append_blocks(store, 0, count);
    return store;
}

/* A stand-in for a long log of format 1. tests/cli/test_format_1.py has a real, short one. */
static void index_as_format_1(struct store *store)
{
    g_autoptr(Snapshot) snapshot = NULL;
    g_autoptr(Txn) txn = NULL;
    g_autoptr(Block) block = block_new();
    assert_ok(snapshot = snapshot_new(store, &error));
    assert_ok(txn = db_begin(store->db, DB_WRITE, &error));
    struct head *head = &snapshot->view.head;
    head->unfolded_blocks = head->blocks;
    assert_ok(txn_empty(txn, DB_TERMS, &error));
    for (uint64_t number = 0; number < head->blocks; number++)
        assert_ok(view_open_block(&snapshot->view, txn, number, block, &error) &&
                  block_load(block, INDEXED_FIELDS, &error) &&
                  block_index_add(txn, head, number, block, &error));
    assert_ok(head_write(txn, head, &error) && txn_commit(txn, &error));
}

static void assert_selects(struct store *store, const struct selection *selection, guint records,
                           guint blocks_read)
{
    g_autoptr(GPtrArray) texts = scan_texts(store, selection);
    assert_int_equal(texts->len, records);
    g_autoptr(Snapshot) snapshot = NULL;
    g_autoptr(GArray) candidates = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    assert_ok(candidates = snapshot_candidates(snapshot, selection, &error));
    assert_int_equal(candidates->len, blocks_read);
}

typedef void clause_adder(struct clause *clause, enum field_id id, const char *text);

static void assert_finds(struct store *store, clause_adder *add, enum field_id id, const char *text,
                         guint records, guint blocks_read)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    add(selection_add_clause(&selection), id, text);
    assert_selects(store, &selection, records, blocks_read);
}

static void assert_index_is_sound(struct store *store)
{
    struct verification result = { 0 };
    assert_ok(verify_derived(store, &result, &error));
}

TEST(spellings_match_in_any_case_and_form_while_a_text_stays_exact)
{
    g_autoptr(Store) store = log_of_blocks(3);
    assert_finds(store, clause_add_spellings, FIELD_PRINCIPAL, "ZOE\u0308-1@example.COM", 1, 1);
    assert_finds(store, clause_add_spellings, FIELD_PRINCIPAL, "zoe-1@example.com", 0, 0);
    assert_finds(store, clause_add_spellings, FIELD_RESOURCE, "s3://BUCKET/report-2", 1, 1);
    assert_finds(store, clause_add_spellings, FIELD_RESOURCE, "not UTF-8: \xff", 0, 0);
    assert_finds(store, clause_add_text, FIELD_RESOURCE, "s3://bucket/Report-2", 1, 1);
    assert_finds(store, clause_add_text, FIELD_RESOURCE, "s3://bucket/report-2", 0, 1);
    assert_index_is_sound(store);
}

TEST(spellings_of_a_field_that_the_index_does_not_fold_are_found_by_reading)
{
    g_autoptr(Store) store = log_of_blocks(3);
    assert_finds(store, clause_add_spellings, FIELD_ACTOR, "zo\u00eb-1@example.com", 1, 3);
}

TEST(many_trace_ids_still_use_the_index)
{
    g_autoptr(Store) store = log_of_blocks(GROUP_BLOCKS + 4);
    g_auto(Selection) selection;
    selection_init(&selection);
    struct clause *clause = selection_add_clause(&selection);
    for (int number = 0; number < 100000; number += 2) {
        g_autofree char *trace = g_strdup_printf("trace-%d", number);
        clause_add_text(clause, FIELD_TRACE_ID, trace);
    }
    assert_selects(store, &selection, GROUP_BLOCKS / 2 + 2, GROUP_BLOCKS / 2 + 2);
}

TEST(blocks_indexed_as_format_1_are_never_missed_and_reindex_updates_them)
{
    const int old = GROUP_BLOCKS + 2;
    g_autoptr(Store) store = log_of_blocks(old);
    index_as_format_1(store);
    append_blocks(store, old, GROUP_BLOCKS); /* merges a group that has both kinds */
    assert_index_is_sound(store);
    assert_finds(store, clause_add_text, FIELD_RESOURCE, "s3://bucket/Report-65", 1, 1);
    assert_finds(store, clause_add_text, FIELD_RESOURCE, "s3://bucket/Report-66", 1, 1);
    assert_finds(store, clause_add_spellings, FIELD_RESOURCE, "s3://bucket/report-65", 1, old);
    assert_finds(store, clause_add_spellings, FIELD_RESOURCE, "s3://bucket/report-66", 1, old + 1);
    assert_finds(store, clause_add_text, FIELD_TRACE_ID, "trace-3", 1, old);

    assert_ok(store_reindex(store, &error));
    assert_index_is_sound(store);
    assert_finds(store, clause_add_spellings, FIELD_RESOURCE, "s3://bucket/report-65", 1, 1);
    assert_finds(store, clause_add_text, FIELD_TRACE_ID, "trace-3", 1, 1);
}

TEST(a_removal_in_an_early_group_keeps_the_index_of_format_1)
{
    g_autoptr(Store) store = log_of_blocks(GROUP_BLOCKS + 2);
    index_as_format_1(store);
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct record_range));
    g_array_append_vals(ranges, &(struct record_range){ 0, 1 }, 1);
    g_autoptr(Batch) records = batch_new();
    struct event record;
    event_init_log(&record, KIND_LOG_PRUNE);
    batch_add(records, &record);
    const struct removal removal = { .type = TOMBSTONE_PRUNED,
                                     .ranges = ranges,
                                     .records = records };
    assert_ok(store_remove(store, &removal, &error));
    assert_index_is_sound(store);
    assert_finds(store, clause_add_text, FIELD_RESOURCE, "s3://bucket/Report-0", 0, 0);
    assert_finds(store, clause_add_text, FIELD_RESOURCE, "s3://bucket/Report-1", 1, 1);
    assert_finds(store, clause_add_text, FIELD_TRACE_ID, "trace-65", 1, GROUP_BLOCKS + 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_match_in_any_case_and_form_while_a_text_stays_exact),
        cmocka_unit_test(spellings_of_a_field_that_the_index_does_not_fold_are_found_by_reading),
        cmocka_unit_test(many_trace_ids_still_use_the_index),
        cmocka_unit_test(blocks_indexed_as_format_1_are_never_missed_and_reindex_updates_them),
        cmocka_unit_test(a_removal_in_an_early_group_keeps_the_index_of_format_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

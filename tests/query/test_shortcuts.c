/* Scans may merge records, leave fields out, skip blocks and visit on another thread. None of that
 * may change an answer, so each is compared with a plain scan, on a log of several blocks. */
#include "base/hash_table.h"
#include "query/attribution/attribution.h"
#include "query/history.h"
#include "store/db/layout.h"
#include "tests/support/unit.h"

#include <inttypes.h>

enum {
    RECORDS = 5 * BLOCK_RECORDS + 300,
    RECORDS_PER_TASK = 20,
    OPEN_TASKS = 30,
    LONG_TASK = 700000, /* its id */
};

static struct {
    struct store *store;
    struct snapshot *snapshot;
    struct record_source *source;
    struct history *history;
} shared;

static void set_numbered(struct event *event, enum field_id id, int number, struct arena *texts)
{
    char text[32];
    g_snprintf(text, sizeof text, "%s-%d", fields[id].name, number);
    event_set_text(event, id, arena_strdup(texts, text));
}

/* In even blocks every record says whose it is. In odd ones, many leave that to attribution. */
static void add_record(struct batch *batch, GRand *random, int index, struct arena *texts)
{
    static const enum kind kinds[] = { KIND_TASK_START, KIND_CREDENTIAL, KIND_ACTION, KIND_ACTION,
                                       KIND_ACTION };
    const bool is_of_long_task =
        index > 2 * BLOCK_RECORDS && index < 4 * BLOCK_RECORDS && index % 4 > 0;
    const int task = is_of_long_task
                         ? LONG_TASK
                         : index / RECORDS_PER_TASK + g_rand_int_range(random, 0, OPEN_TASKS);
    const bool is_terse = index / BLOCK_RECORDS % 2 == 1;
    struct event event;
    event_init(&event);
    event_set_number(&event, FIELD_TIME, index);
    event_set_number(&event, FIELD_KIND, kinds[g_rand_int_range(random, 0, G_N_ELEMENTS(kinds))]);
    event_set_number(&event, FIELD_COMPONENT, COMPONENT_BROKER);
    set_numbered(&event, FIELD_TASK, task, texts);
    set_numbered(&event, FIELD_CREDENTIAL, task, texts);
    set_numbered(&event, FIELD_PRINCIPAL, task % 7, texts);
    set_numbered(&event, FIELD_TEMPLATE, task % 3, texts);
    set_numbered(&event, FIELD_OPERATION, g_rand_int_range(random, 0, 4), texts);
    set_numbered(&event, FIELD_REQUEST, index / 2, texts);
    if (is_terse)
        event.present &= g_rand_int(random) | ~(INHERITED_FIELDS | FIELD_BIT(FIELD_CREDENTIAL));
    batch_add(batch, &event);
}

static int open_log(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    g_autoptr(Batch) batch = batch_new();
    g_auto(Arena) texts = { 0 };
    for (int index = 0; index < RECORDS; index++)
        add_record(batch, random, index, &texts);
    assert_ok(shared.store = store_open(scratch_folder(), STORE_WRITE, &error));
    assert_ok(store_append(shared.store, &batch, 1, &error));
    assert_ok(shared.snapshot = snapshot_new(shared.store, &error));
    shared.source = record_source_from_snapshot(shared.snapshot);
    shared.history = history_new(shared.source);
    return 0;
}

static int close_log(void **state G_GNUC_UNUSED)
{
    history_free(shared.history);
    record_source_free(shared.source);
    snapshot_free(shared.snapshot);
    store_close(shared.store);
    return 0;
}

struct grouping {
    const struct filter *filter;
    field_set compared;
    GHashTable *groups; /* struct row_group, by their values */
    size_t visits;
};

static enum visit add_row_group(const struct event *first, struct row_group rows, void *context)
{
    struct grouping *grouping = context;
    GString *key = g_string_new(NULL);
    FOR_EACH_FIELD(id, grouping->compared & first->present)
        g_string_append(key, event_text(first, id));
    const struct row_group *known = g_hash_table_lookup(grouping->groups, key->str);
    if (known)
        rows = (struct row_group){ rows.count + known->count, MAX(rows.last, known->last) };
    g_hash_table_insert(grouping->groups, g_string_free(key, false), g_memdup2(&rows, sizeof rows));
    grouping->visits++;
    return VISIT_NEXT;
}

static enum visit add_plainly(struct event *record, void *context, GError **error)
{
    const struct grouping *grouping = context;
    if (!history_attribute(shared.history, record, error))
        return VISIT_FAIL;
    return filter_matches(grouping->filter, record)
               ? add_row_group(record, (struct row_group){ 1, event_index(record) }, context)
               : VISIT_NEXT;
}

/* Returns how many visits grouping saved. */
static size_t assert_grouping_is_exact(const struct filter *filter, field_set compared)
{
    g_autoptr(GHashTable) expected = string_map_new(g_free, g_free);
    g_autoptr(GHashTable) found = string_map_new(g_free, g_free);
    struct grouping plain = { filter, compared, expected, 0 };
    struct grouping quick = { filter, compared, found, 0 };
    g_auto(Selection) everything;
    selection_init(&everything);
    assert_ok(snapshot_scan(shared.snapshot, &everything, add_plainly, &plain, &error));
    assert_ok(history_scan_groups(shared.history, filter, compared, add_row_group, &quick, &error));

    assert_true(plain.visits > 0);
    assert_int_equal(g_hash_table_size(found), g_hash_table_size(expected));
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(expected);
    for (guint i = 0; i < keys->len; i++) {
        assert_true(g_hash_table_contains(found, keys->pdata[i]));
        assert_memory_equal(g_hash_table_lookup(found, keys->pdata[i]),
                            g_hash_table_lookup(expected, keys->pdata[i]),
                            sizeof(struct row_group));
    }
    return plain.visits - quick.visits;
}

TEST(a_grouping_counts_what_a_plain_scan_does)
{
    g_autoptr(Filter) filter = filter_new();
    const field_set compared = FIELD_BIT(FIELD_TEMPLATE) | FIELD_BIT(FIELD_OPERATION);
    assert_true(assert_grouping_is_exact(filter, compared) > RECORDS / 2);
    assert_true(assert_grouping_is_exact(filter, FIELD_BIT(FIELD_TASK)) > RECORDS / 2);
    filter_add_exact(filter, FIELD_PRINCIPAL, "principal-3");
    assert_grouping_is_exact(filter, compared);
    filter_set_period(filter, (struct period){ 1000, 9000 });
    assert_grouping_is_exact(filter, compared);
}

TEST(records_without_a_principal_are_all_found)
{
    g_autoptr(Filter) filter = filter_new();
    filter_add_absent(filter, FIELD_PRINCIPAL);
    filter_require(filter, FIELD_KIND, UINT64_C(1) << KIND_ACTION);
    assert_grouping_is_exact(filter, FIELD_BIT(FIELD_REQUEST));
}

struct transcript {
    GString *text;
    size_t runs_left;
    enum visit ending;
};

static enum visit transcribe(const struct run *run, void *context, GError **error)
{
    struct transcript *transcript = context;
    g_string_append_printf(transcript->text, "\n%s %zu:", run->id ? run->id : "",
                           run->action_count);
    for (size_t i = 0; i < run->record_count; i++)
        g_string_append_printf(transcript->text, " %" PRIu64, event_index(run->records[i]));
    if (--transcript->runs_left > 0)
        return VISIT_NEXT;
    if (transcript->ending == VISIT_FAIL)
        g_set_error_literal(error, G_FILE_ERROR, 0, "that was enough");
    return transcript->ending;
}

TEST(threaded_runs_are_the_same_runs_and_end_alike)
{
    g_autoptr(Filter) filter = filter_new();
    const size_t limits[] = { SIZE_MAX, 1, 1500 };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autoptr(GString) here = g_string_new(NULL);
        g_autoptr(GString) threaded = g_string_new(NULL);
        struct transcript transcript = { here, limits[i], VISIT_STOP };
        assert_ok(history_runs(shared.history, filter, 0, transcribe, &transcript, &error));
        transcript = (struct transcript){ threaded, limits[i], VISIT_STOP };
        assert_ok(
            history_runs_threaded(shared.history, filter, 0, transcribe, &transcript, &error));
        assert_string_equal(threaded->str, here->str);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    struct transcript failing = { text, 1500, VISIT_FAIL };
    assert_fails(history_runs_threaded(shared.history, filter, 0, transcribe, &failing, &error),
                 "that was enough");
}

/* The smaller budget holds the open runs, but not all of them at once. */
TEST(a_few_runs_come_in_order_whether_or_not_they_fit)
{
    g_autoptr(Filter) filter = filter_new();
    filter_add_exact(filter, FIELD_PRINCIPAL, "principal-3");
    g_autoptr(GString) at_once = g_string_new(NULL);
    g_autoptr(GString) measured = g_string_new(NULL);
    struct transcript transcript = { at_once, SIZE_MAX, VISIT_STOP };
    assert_ok(history_runs(shared.history, filter, 0, transcribe, &transcript, &error));
    transcript.text = measured;
    assert_ok(history_runs_within(shared.history, (struct run_budget){ 10000, 100000 }, filter, 0,
                                  transcribe, &transcript, &error));
    assert_true(at_once->len > 10000);
    assert_string_equal(measured->str, at_once->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grouping_counts_what_a_plain_scan_does),
        cmocka_unit_test(records_without_a_principal_are_all_found),
        cmocka_unit_test(threaded_runs_are_the_same_runs_and_end_alike),
        cmocka_unit_test(a_few_runs_come_in_order_whether_or_not_they_fit),
    };
    return cmocka_run_group_tests(tests, open_log, close_log);
}

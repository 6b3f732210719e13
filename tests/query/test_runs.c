#include "query/history.h"
#include "tests/support/unit.h"

enum {
    TASKS = 60,
    RECORDS_PER_TASK = 7,
    LONERS = 5,
};

struct seen {
    unsigned runs[TASKS];
    unsigned loners;
};

/* Every task is open from near the start of the log to near its end. */
static void append_interleaved_tasks(struct store *store)
{
    g_autoptr(Batch) batch = batch_new();
    for (int i = 0; i < TASKS * RECORDS_PER_TASK + LONERS; i++) {
        g_autofree char *task = g_strdup_printf("%d", i % TASKS);
        struct event event;
        event_init(&event);
        event_set_number(&event, FIELD_TIME, i);
        event_set_number(&event, FIELD_KIND, KIND_ACTION);
        event_set_number(&event, FIELD_COMPONENT, COMPONENT_HARNESS);
        event_set_text(&event, FIELD_TASK, i < LONERS ? NULL : task);
        batch_add(batch, &event);
    }
    assert_ok(store_append(store, &batch, 1, &error));
}

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct seen *seen = context;
    assert_int_equal(run->action_count, run->id ? RECORDS_PER_TASK : 1);
    if (run->id)
        seen->runs[g_ascii_strtoull(run->id, NULL, 10)]++;
    else
        seen->loners++;
    return VISIT_NEXT;
}

TEST(each_run_comes_once_and_whole_under_any_budget)
{
    g_autoptr(Store) store = NULL;
    g_autoptr(Snapshot) snapshot = NULL;
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    append_interleaved_tasks(store);
    assert_ok(snapshot = snapshot_new(store, &error));
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    g_autoptr(History) history = history_new(source);
    g_autoptr(Filter) filter = filter_new();
    filter_set_period(filter, (struct period){ 0, LONERS + TASKS });

    const struct run_budget budgets[] = {
        { 1000, 1 << 20 }, { 3, 1 << 20 }, { 1000, 1 }, { 9, 900 }
    };
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
        struct seen seen = { 0 };
        assert_ok(history_runs_within(history, budgets[i], filter, 0, note_run, &seen, &error));
        assert_int_equal(seen.loners, LONERS);
        for (size_t task = 0; task < TASKS; task++)
            assert_int_equal(seen.runs[task], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_comes_once_and_whole_under_any_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

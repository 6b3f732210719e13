#include "query/coverage/gaps.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

static struct event sent(enum kind kind, int64_t time, const char *source, const char *sender)
{
    struct event event;
    event_init_log(&event, kind);
    if (!kind_is_log(kind))
        event_set_number(&event, FIELD_COMPONENT, COMPONENT_HARNESS);
    event_set_number(&event, FIELD_TIME, time);
    event_set_text(&event, FIELD_SOURCE, source);
    event_set_text(&event, FIELD_SENDER, sender);
    return event;
}

/* How many gaps touch a run that the source "a" reported through the sender "token". */
static guint touching(const struct event *events, size_t count, int64_t from, int64_t to)
{
    g_autoptr(Store) store = NULL;
    g_autoptr(Snapshot) snapshot = NULL;
    g_autoptr(Batch) batch = batch_new();
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    for (size_t i = 0; i < count; i++)
        batch_add(batch, &events[i]);
    append_and_reset(store, batch);
    assert_ok(snapshot = snapshot_new(store, &error));
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    g_autoptr(Gaps) gaps = NULL;
    assert_ok(gaps = gaps_load(source, &error));

    const struct event start = sent(KIND_TASK_START, from, "a", "token");
    const struct event end = sent(KIND_TASK_END, to, "a", "token");
    const struct event *const records[] = { &start, &end };
    const struct run run = { .start = &start, .end = &end, .records = records, .record_count = 2 };
    g_autoptr(GPtrArray) found = gaps_touching_run(gaps, &run);
    return found->len;
}

TEST(a_run_meets_the_gaps_that_a_linear_search_finds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static struct event events[300];
    for (int round = 0; round < 10; round++) {
        const int64_t from = g_rand_int_range(random, 0, 1000);
        const int64_t to = from + g_rand_int_range(random, 0, 50);
        guint expected = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
            const int64_t time = g_rand_int_range(random, 0, 1000);
            const int64_t until = time + g_rand_int_range(random, 1, i % 10 ? 10 : 500);
            const bool own = g_rand_boolean(random);
            events[i] = sent(KIND_GAP, time, own ? "a" : "b", NULL);
            event_set_number(&events[i], FIELD_UNTIL, until);
            expected += own && time <= to && until > from;
        }
        assert_int_equal(touching(events, G_N_ELEMENTS(events), from, to), expected);
    }
}

TEST(refused_input_of_no_known_source_concerns_all_that_its_sender_sent)
{
    static const struct {
        const char *source, *sender;
        guint expected;
    } cases[] = {
        { "a", NULL, 1 },     { "b", NULL, 0 },        { "b", "token", 0 }, { NULL, "token", 1 },
        { NULL, "other", 0 }, { "token", "token", 1 }, { NULL, NULL, 1 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct event refusal = sent(KIND_LOG_REJECT, 5, cases[i].source, cases[i].sender);
        assert_int_equal(touching(&refusal, 1, 0, 9), cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_meets_the_gaps_that_a_linear_search_finds),
        cmocka_unit_test(refused_input_of_no_known_source_concerns_all_that_its_sender_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

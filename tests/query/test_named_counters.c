#include "event/event_order.h"
#include "query/coverage/gaps.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

enum {
    COUNTERS = 5,
    NUMBERS = 120,
    COMMITS = 6,
};

static const char *const names[COUNTERS] = { "a", "b", "c", "d", "e" };

static struct event numbered(const char *counter, int64_t seq, int64_t time, struct arena *arena)
{
    struct event event;
    event_init_log(&event, KIND_ACTION);
    event_set_number(&event, FIELD_COMPONENT, COMPONENT_HARNESS);
    event_set_number(&event, FIELD_TIME, time);
    event_set_number(&event, FIELD_SEQ, seq);
    event_append_attr(&event, COUNTER_ATTR, counter, arena);
    return event;
}

/* What the log has been told of each number. */
struct model {
    bool stored[COUNTERS][NUMBERS], removed[COUNTERS][NUMBERS];
};

static bool is_missing(const struct model *model, int counter, int seq)
{
    const bool *stored = model->stored[counter];
    return !stored[seq] && !model->removed[counter][seq] && memchr(stored, true, (size_t)seq) &&
           memchr(stored + seq, true, (size_t)(NUMBERS - seq));
}

static void assert_holes(struct snapshot *snapshot, const struct model *model)
{
    g_autoptr(RecordSource) source = record_source_from_snapshot(snapshot);
    g_autoptr(Gaps) gaps = NULL;
    assert_ok(gaps = gaps_load(source, &error));
    g_autoptr(Filter) everything = filter_new();
    g_autoptr(GPtrArray) found = gaps_matching(gaps, everything, 0);
    int reported[COUNTERS][NUMBERS] = { 0 };
    for (guint i = 0; i < found->len; i++) {
        const struct gap *gap = found->pdata[i];
        for (int64_t seq = gap->first_seq; seq < gap->first_seq + gap->count; seq++)
            reported[gap->counter[0] - 'a'][seq]++;
    }
    for (int counter = 0; counter < COUNTERS; counter++)
        for (int seq = 0; seq < NUMBERS; seq++)
            assert_int_equal(reported[counter][seq], is_missing(model, counter, seq));
}

static void add_random_records(GRand *random, struct batch *batch, struct model *model)
{
    g_auto(Arena) arena = { 0 };
    for (int i = 0; i < 200; i++) {
        const int counter = g_rand_int_range(random, 0, COUNTERS);
        const int seq = g_rand_int_range(random, 0, NUMBERS);
        struct event event = numbered(names[counter], seq, g_rand_int(random), &arena);
        event_set_text(&event, FIELD_SENDER, g_rand_boolean(random) ? "old" : "new");
        event_set_text(&event, FIELD_TENANT, g_rand_boolean(random) ? "acme" : NULL);
        batch_add(batch, &event);
        model->stored[counter][seq] = true;
    }
    const int counter = g_rand_int_range(random, 0, COUNTERS);
    const int first = g_rand_int_range(random, 0, NUMBERS - 20);
    const int last = first + g_rand_int_range(random, 0, 20);
    memset(&model->removed[counter][first], true, (size_t)(last + 1 - first));
    struct event erasure;
    event_init_log(&erasure, KIND_LOG_ERASE);
    g_autoptr(json_t) document =
        json_pack("{s[[sii]]}", REMOVED_NUMBERS_KEY, names[counter], first, last);
    batch_add_with_document(batch, &erasure, document);
}

/* The catalog is behind each new snapshot, and then ahead of the one before it. */
TEST(holes_are_exact_whatever_the_order_the_clocks_and_the_tokens)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Store) store = NULL;
    g_autoptr(Snapshot) earlier = NULL;
    g_autoptr(Batch) batch = batch_new();
    assert_ok(store = store_open(scratch_folder(), STORE_WRITE, &error));
    struct model model = { 0 };
    for (int commit = 0; commit < COMMITS; commit++) {
        const struct model before = model;
        add_random_records(random, batch, &model);
        append_and_reset(store, batch);
        struct snapshot *snapshot = NULL;
        assert_ok(snapshot = snapshot_new(store, &error));
        assert_holes(snapshot, &model);
        if (earlier)
            assert_holes(earlier, &before);
        g_clear_pointer(&earlier, snapshot_free);
        earlier = snapshot;
    }
}

TEST(only_events_of_one_counter_are_ordered_by_their_numbers)
{
    static const struct {
        const char *left, *right;
        int64_t elapsed;
        enum order expected;
    } cases[] = {
        { "a", "a", -1, ORDER_AFTER },  { NULL, NULL, -1, ORDER_AFTER },
        { "a", "b", -1, ORDER_UNSURE }, { "a", NULL, -1, ORDER_UNSURE },
        { "a", "b", -9, ORDER_BEFORE }, { "a", "b", 9, ORDER_AFTER },
    };
    g_auto(Arena) arena = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct event left = numbered(cases[i].left, 50, 100 + cases[i].elapsed, &arena);
        const struct event right = numbered(cases[i].right, 2, 100, &arena);
        assert_int_equal(order_of(&left, &right, 5), cases[i].expected);
        assert_int_equal(order_to_time(&left, event_time(&left) - 1, &left, 5), ORDER_AFTER);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holes_are_exact_whatever_the_order_the_clocks_and_the_tokens),
        cmocka_unit_test(only_events_of_one_counter_are_ordered_by_their_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

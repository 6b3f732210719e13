/* Tests base/lookahead.h: jobs run in parallel, and their results come in order. */
#include "base/lookahead.h"
#include "tests/support/unit.h"

#include <stdatomic.h>

struct squares {
    size_t slots[LOOKAHEAD_SLOTS_MAX];
    atomic_size_t worked;
};

static void square(size_t job, size_t slot, void *context)
{
    struct squares *squares = context;
    if (job % 7 == 0)
        g_thread_yield();
    squares->slots[slot] = job * job;
    squares->worked++;
}

TEST(results_come_in_order_and_each_job_runs_once)
{
    const size_t counts[] = { 0, 1, 2, 3, 9, 5000 };
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        struct squares squares = { 0 };
        struct lookahead *ahead = lookahead_new(counts[i], square, &squares);
        for (size_t job = 0; job < counts[i]; job++) {
            const size_t slot = lookahead_next(ahead);
            assert_true(slot < lookahead_slots(counts[i]));
            g_thread_yield();
            assert_int_equal(squares.slots[slot], job * job);
        }
        lookahead_free(ahead);
        assert_int_equal(squares.worked, counts[i]);
    }
}

TEST(stopping_early_wastes_no_more_than_the_slots)
{
    struct squares squares = { 0 };
    struct lookahead *ahead = lookahead_new(5000, square, &squares);
    for (size_t job = 0; job < 10; job++)
        lookahead_next(ahead);
    lookahead_free(ahead);
    assert_in_range(squares.worked, 10, 9 + lookahead_slots(5000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_come_in_order_and_each_job_runs_once),
        cmocka_unit_test(stopping_early_wastes_no_more_than_the_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Tests the ids that are derived for identical events. */
#include "tests/support/unit.h"

#include "collector/occurrences.h"

static const char *next_id(struct occurrences *occurrences, int64_t time)
{
    static char id[OCCURRENCE_ID_SIZE];
    struct event event;
    event_init(&event);
    event_set_number(&event, FIELD_TIME, time);
    return occurrence_id(occurrences_count(occurrences, &event), id);
}

TEST(counts_survive_the_growth_of_the_table)
{
    g_autoptr(Occurrences) occurrences = occurrences_new(OCCURRENCES_EPOCH_SIZE);
    for (int64_t time = 0; time < 10000; time++)
        assert_string_equal(next_id(occurrences, time), "occurrence-1");
    for (int64_t time = 0; time < 10000; time++)
        assert_string_equal(next_id(occurrences, time), "occurrence-2");
}

TEST(equal_events_in_different_epochs_get_different_ids)
{
    g_autoptr(Occurrences) occurrences = occurrences_new(2);
    assert_string_equal(next_id(occurrences, 1), "occurrence-1");
    assert_string_equal(next_id(occurrences, 1), "occurrence-2");
    assert_string_equal(next_id(occurrences, 2), "occurrence-1");
    assert_string_equal(next_id(occurrences, 1), "occurrence-1-epoch-1");
    assert_string_equal(next_id(occurrences, 1), "occurrence-2-epoch-1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_survive_the_growth_of_the_table),
        cmocka_unit_test(equal_events_in_different_epochs_get_different_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

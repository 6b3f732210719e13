#include "review/widen/fisher.h"
#include "tests/support/unit.h"

#include <math.h>

static double chance(uint64_t hits, uint64_t size, uint64_t other_hits, uint64_t other_size)
{
    return fisher_greater((struct sample){ size, hits }, (struct sample){ other_size, other_hits });
}

TEST(the_lady_tasting_tea)
{
    const double ways[] = { 70, 69, 53, 17, 1 };
    for (uint64_t right = 0; right <= 4; right++)
        assert_true(fabs(chance(right, 4, 4 - right, 4) - ways[right] / 70) < 1e-12);
}

TEST(a_million_runs)
{
    assert_true(fabs(chance(1, 1, 0, 999999) * 1e6 - 1) < 1e-6);
    /* 1.96 standard deviations, with the continuity correction. */
    assert_true(fabs(chance(250490, 500000, 249510, 500000) - 0.0251) < 1e-4);
    assert_true(chance(500000, 500000, 0, 500000) < 1e-300);
    assert_true(chance(1, 500000, 499999, 500000) > 0.999999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lady_tasting_tea),
        cmocka_unit_test(a_million_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

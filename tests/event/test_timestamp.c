/* Tests parsing and formatting timestamps, with GLib's calendar as the reference. */
#include "event/timestamp.h"
#include "tests/support/unit.h"

#include <string.h>

TEST(parses_every_form)
{
    static const char *const cases[][2] = {
        { "2026-03-01t02:00:00z", "2026-03-01T02:00:00.000000Z" },
        { "2026-03-01 00:30:00.9999999+01:00", "2026-02-28T23:30:00.999999Z" },
        { "2024-02-29T23:00:00.5-0130", "2024-03-01T00:30:00.500000Z" },
        { "2016-12-31T23:59:60Z", "2016-12-31T23:59:59.999999Z" },
        { "0", "1970-01-01T00:00:00.000000Z" },
        { "1772330400.0000019", "2026-03-01T02:00:00.000001Z" },
        { "1.7723304e9", "2026-03-01T02:00:00.000000Z" },
        { "1772330400123.4567", "2026-03-01T02:00:00.123456Z" },
        { "1772330400123456", "2026-03-01T02:00:00.123456Z" },
        { "1772330400123456999", "2026-03-01T02:00:00.123456Z" },
        { "99999999999", "5138-11-16T09:46:39.000000Z" },
        { "1e11", "1973-03-03T09:46:40.000000Z" },
        { "1e14", "1973-03-03T09:46:40.000000Z" },
        { "1e17", "1973-03-03T09:46:40.000000Z" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t time = 0;
        char text[TIMESTAMP_SIZE];
        assert_ok(timestamp_parse(cases[i][0], strlen(cases[i][0]), &time, &error));
        assert_string_equal(timestamp_format(time, text), cases[i][1]);
    }
}

TEST(errors_name_the_cause)
{
    static const char *const cases[][2] = {
        { "2026-03-01T02:00:00.5", "no time zone" },
        { "2026-02-29T02:00:00Z", "does not exist" },
        { "2026-03-01T02:00:00+24:00", "offset" },
        { "0001-01-01T00:00:00+01:00", "years" },
        { "1e999999999999999999999", "years" },
        { "yesterday", "RFC 3339" },
        { "1.", "RFC 3339" },
    };
    int64_t time = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(timestamp_parse(cases[i][0], strlen(cases[i][0]), &time, &error), cases[i][1]);
}

TEST(agrees_with_the_calendar_of_glib)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        const int64_t seconds = (int64_t)g_rand_double_range(random, -62135596800., 253402300799.);
        g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(seconds);
        g_autofree char *rest = g_date_time_format(date, "%m-%dT%H:%M:%S.000007Z");
        g_autofree char *expected = g_strdup_printf("%04d-%s", g_date_time_get_year(date), rest);
        char text[TIMESTAMP_SIZE];
        int64_t time = 0;
        assert_string_equal(timestamp_format(seconds * 1000000 + 7, text), expected);
        assert_ok(timestamp_parse(text, strlen(text), &time, &error));
        assert_int_equal(time, seconds * 1000000 + 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_every_form),
        cmocka_unit_test(errors_name_the_cause),
        cmocka_unit_test(agrees_with_the_calendar_of_glib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

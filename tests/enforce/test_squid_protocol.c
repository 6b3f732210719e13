#include "enforce/squid/squid_protocol.h"
#include "tests/support/unit.h"

static const char *text_in(const json_t *evaluation, const char *part, const char *key)
{
    return json_text_at(json_object_get(evaluation, part), key);
}

/* The lines are in the form that Squid 5.7 sends. */
TEST(a_line_is_unescaped_exactly_once)
{
    static const struct {
        const char *line, *channel, *url, *method, *login;
    } cases[] = {
        { "http://a/b GET cred - 54 -", "", "http://a/b", "GET", "cred" },
        { "7 http://a/b GET cred - 54 -", "7", "http://a/b", "GET", "cred" },
        { "http://a/b 123 456 - 54 some data", "", "http://a/b", "123", "456" },
        { "0 %5B::1%5D:443 CONNECT Al%20ice%2541 - 60 -", "0", "[::1]:443", "CONNECT",
          "Al ice%41" },
        { "http://a/b%252Fc%25252e/%5C%7E?q=1 GET c - 1", "", "http://a/b%2Fc%252e/\\~?q=1", "GET",
          "c" },
        { "http://a/%FF%01%0A GET %C3%A9%22 - 1 -", "", "http://a/%FF%01%0A", "GET", "é\"" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct bytes line = text_of(cases[i].line);
        assert_true(text_is(squid_take_channel(&line), cases[i].channel));
        g_autoptr(json_t) evaluation = NULL;
        assert_ok(evaluation = squid_evaluation(line, "r1", &error));
        assert_string_equal(text_in(evaluation, "resource", "id"), cases[i].url);
        assert_string_equal(text_in(evaluation, "action", "name"), cases[i].method);
        assert_string_equal(text_in(evaluation, "subject", "id"), cases[i].login);
    }
}

TEST(a_line_that_cannot_be_judged_is_refused_with_the_cause)
{
    static const struct {
        const char *line, *cause;
    } cases[] = {
        { "", "FORMAT" },
        { "http://a/ GET cred 1 -", "FORMAT" },
        { "http://a/ POST cred 9999999999999999999 1 -", "FORMAT" },
        { "http://a/b%2F..%2Fc GET cred - 1 -", "FORMAT" },
        { "http://a/%zz GET cred - 1 -", "FORMAT" },
        { "http://a/%00 GET cred - 1 -", "FORMAT" },
        { "- GET cred - 1 -", "no URL" },
        { "http://a/ %FF cred - 1 -", "no method" },
        { "http://a/ GET - - 1 -", "no proxy login" },
        { "http://a/ GET %FF - 1 -", "no proxy login" },
        { "http://a/b%23/../c GET cred - 1 -", "fragment" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(squid_evaluation(text_of(cases[i].line), "r1", &error), cases[i].cause);
}

TEST(only_the_decision_true_allows)
{
    static const struct {
        const char *answer, *line;
    } cases[] = {
        { "{\"decision\": true, \"context\": {\"rule\": \"a\", \"ratchet\": 0}}",
          "3 OK log=\"aalog:request=r1&ratchet=0&rule=a\"\n" },
        { "{\"decision\": false, \"context\": {\"reason\": \"limit\", \"request\": \"r2\"}}",
          "3 ERR message=\"limit\" log=\"aalog:request=r2&reason=limit\"\n" },
        { "{\"decision\": \"true\"}",
          "3 ERR message=\"other\" log=\"aalog:request=r1&reason=other\"\n" },
        { "no JSON", "3 ERR message=\"other\" log=\"aalog:request=r1&reason=other\"\n" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) answer = json_loads(cases[i].answer, 0, NULL);
        g_autoptr(GString) line = g_string_new(NULL);
        squid_append_answer(line, text_of("3"), answer, "r1");
        assert_string_equal(line->str, cases[i].line);
    }
}

TEST(no_value_can_forge_a_line_or_a_field)
{
    const char *forged = "x\" user=\"root\\\n4 OK &ratchet=9%0A";
    g_autoptr(json_t) answer = json_pack("{sb s{ss ss ss}}", "decision", false, "context", "reason",
                                         forged, "rule", forged, "request", forged);
    g_autoptr(GString) line = g_string_new(NULL);
    squid_append_answer(line, text_of(""), answer, "r1");
    g_auto(GStrv) parts = g_strsplit(line->str, "\"", 0);
    assert_int_equal(g_strv_length(parts), 5);
    assert_int_equal(text_count_lines(bytes_of(line)), 1);
    assert_null(strpbrk(parts[3], " \\"));

    g_autoptr(GHashTable) note = squid_note_parse(text_of(parts[3]));
    assert_int_equal(g_hash_table_size(note), 3);
    assert_string_equal(g_hash_table_lookup(note, "rule"), forged);
    assert_null(squid_note_parse(text_of("request=another-helper")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_unescaped_exactly_once),
        cmocka_unit_test(a_line_that_cannot_be_judged_is_refused_with_the_cause),
        cmocka_unit_test(only_the_decision_true_allows),
        cmocka_unit_test(no_value_can_forge_a_line_or_a_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Which JSON texts count as the same. In each, ' stands for ". */
#include "base/json/json_canonical.h"
#include "base/text.h"
#include "tests/support/unit.h"

static GString *form_of(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    GString *form = g_string_new(NULL);
    json_put_canonical(form, text_of(json));
    return form;
}

static void check_pairs(const char *const (*pairs)[2], size_t count, bool are_same)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GString) left = form_of(pairs[i][0]);
        g_autoptr(GString) right = form_of(pairs[i][1]);
        if (g_string_equal(left, right) != are_same)
            fail_msg("%s and %s", pairs[i][0], pairs[i][1]);
    }
}

TEST(order_space_and_escapes_do_not_count)
{
    static const char *const pairs[][2] = {
        { "{'a':1,'b':[{'c':null,'d':true}]}", " { 'b' : [ {'d':true,\t'c':null} ], 'a':1 }\n" },
        { "{'\\u0061':'\\u00e9\\/'}", "{'a':'é/'}" },
        { "{'n':123456789012345678901234567890,'s':'\\ud800'}",
          "{'s':'\\ud800','n':123456789012345678901234567890}" },
        { "{'B':1,'a':2}", "{'a':2,'B':1}" },
    };
    check_pairs(pairs, G_N_ELEMENTS(pairs), true);
}

TEST(all_that_a_reader_could_tell_apart_counts)
{
    static const char *const pairs[][2] = {
        { "[1,2]", "[2,1]" },
        { "[[1],2]", "[[1,2]]" },
        { "['a','b']", "['ab']" },
        { "1", "'1'" },
        { "1", "1.0" },
        { "0.1", "0.10000000000000000001" },
        { "{}", "[]" },
        { "{'a':null}", "{}" },
        { "{'a':{'b':1}}", "{'a':{},'b':1}" },
        { "'a b'", "'a  b'" },
        { "'a\\u0000b'", "'a\\u0000c'" },
        { "'\\ud800'", "'\\ud801'" },
        { "{'\\ud800':1}", "{'\\ud801':1}" },
        { "{'a':1,'a':2}", "{'a':2,'a':1}" },
        { "{'path':1,'Path':2}", "{'Path':2,'path':1}" },
        { "{'a':1}", "{'a':1} x" },
        { "{'a':1}", "{'a':1,}" },
        { "[1]", "[1,]" },
    };
    check_pairs(pairs, G_N_ELEMENTS(pairs), false);
}

/* Pins and approvals outlive an upgrade. */
TEST(the_form_stays_as_it_is)
{
    g_autoptr(GString) form = form_of("{'b':[1,'x'],'a':{}}");
    static const char expected[] =
        "w\1{\0"
        "d1f797ba235216cf0b7e83aa421d4ee3940ea9fd70126aed9b085005ad85fca2";
    assert_int_equal(form->len, sizeof expected - 1);
    assert_memory_equal(form->str, expected, form->len);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(order_space_and_escapes_do_not_count),
        cmocka_unit_test(all_that_a_reader_could_tell_apart_counts),
        cmocka_unit_test(the_form_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Tests how input is split into items, wherever its reads happen to end. */
#include "tests/support/unit.h"

#include "collector/framer.h"

#include <inttypes.h>

enum {
    MAX_SIZE = 40
};

/* Writes LINE<TEXT>, or LINE! for an item with a problem. */
static void describe(const struct item *item, void *context)
{
    if (item->problem)
        g_string_append_printf(context, "%" PRIu64 "!", item->line);
    else
        g_string_append_printf(context, "%" PRIu64 "<%.*s>", item->line, (int)item->text.size,
                               item->text.at);
}

static char *frame(const char *text, size_t step)
{
    GString *items = g_string_new(NULL);
    g_autoptr(Framer) framer = framer_new(MAX_SIZE, describe, items);
    for (struct cursor in = { .at = (const uint8_t *)text, .left = strlen(text) }; in.left > 0;)
        assert_ok(framer_push(framer, cursor_bytes(&in, MIN(step, in.left)), &error));
    framer_finish(framer);
    return g_string_free(items, FALSE);
}

static void assert_items(const char *text, const char *expected)
{
    for (size_t step = 1; step <= strlen(text) + 1; step++) {
        g_autofree char *items = frame(text, step);
        assert_string_equal(items, expected);
    }
}

TEST(lines_are_stripped_of_boms_and_newlines)
{
    assert_items("", "");
    assert_items("{}", "1<{}>");
    assert_items("\uFEFF{1}\r\n\r\n \n\uFEFF{2}\n{3}", "1<{1}>4<{2}>5<{3}>");
}

TEST(a_broken_line_stands_alone)
{
    assert_items("{\"a\":\"\n{2}\n[\n{4}\n", "1<{\"a\":\">2<{2}>3<[>4<{4}>");
    assert_items("{\n  {2}\n{\n{4}\n{", "1<{>2<{2}>3<{>4<{4}>5<{>");
    assert_items("[INFO] started\n{2}\n", "1<[INFO] started>2<{2}>");
}

TEST(an_array_gives_its_elements_with_their_lines)
{
    assert_items("\uFEFF []\n", "");
    assert_items("[{1},{2}]\n[{3}]", "1<{1}>1<{2}>2<{3}>");
    assert_items("[\r\n {\n  1\n },\n 7 , \"x,\",\n [8]\n]", "2<{\n  1\n }>5<7>5<\"x,\">6<[8]>");
}

TEST(nothing_in_a_string_ends_an_element)
{
    assert_items("[{\"p\":\"}],\\\"\\\\\"},{2}]", "1<{\"p\":\"}],\\\"\\\\\"}>1<{2}>");
}

TEST(a_missing_quote_costs_one_element)
{
    assert_items("[{\"a\":\"x},{\"b\":2},{3}]", "1<{\"a\":\"x}>1<{\"b\":2}>1<{3}>");
    assert_items("[{\"a\":x\",\"c\":1},{\"b\":2}]", "1<{\"a\":x\",\"c\":1}>1<{\"b\":2}>");
    assert_items("[\n {\n  \"a\": \"x\n },\n {\"b\":2}\n]", "2<{\n  \"a\": \"x\n }>5<{\"b\":2}>");
}

TEST(a_missing_or_extra_bracket_costs_one_element)
{
    assert_items("[{\"a\":1,{\"b\":2}]", "1<{\"a\":1,>1<{\"b\":2}>");
    assert_items("[{\"a\":{\"c\":\"x\n{\"b\":2}]", "1<{\"a\":{\"c\":\"x>2<{\"b\":2}>");
    assert_items("[{\"a\":[1\n{2}]", "1<{\"a\":[1>2<{2}>");
    assert_items("[{1}],\n{2},\n{3}]", "1<{1}>2<{2}>3<{3}>");
}

TEST(objects_within_a_broken_element_do_not_become_elements)
{
    assert_items("[{\"a\":\"x,\"p\":[{\"b\":1},{\"c\":2}]},{3}]",
                 "1<{\"a\":\"x,\"p\":[{\"b\":1},{\"c\":2}]}>1<{3}>");
    assert_items("[{\"p\":[\n{1},\n{2}],\"q\":\n{3}}]", "1<{\"p\":[\n{1},\n{2}],\"q\":\n{3}}>");
}

TEST(a_truncated_array_keeps_its_whole_elements)
{
    assert_items("[{1},\n{\"a", "1<{1}>2!");
    assert_items("[{1},\n{2}", "1<{1}>2<{2}>2!");
}

TEST(indented_objects_end_at_an_unindented_line)
{
    assert_items("{\r\n \"a\": {\n }\n}\n{\n \"b\"\n}", "1<{\n\"a\": {\n }\n}>5<{\n\"b\"\n}>");
    assert_items("{\n \"a\": \"\n{\n \"b\"\n}\n{6}", "1<{\n\"a\": \">3<{\n\"b\"\n}>6<{6}>");
}

TEST(an_oversized_item_does_not_affect_its_neighbours)
{
    for (size_t size = MAX_SIZE; size < MAX_SIZE + 10; size++) {
        g_autofree char *filling = g_strnfill(size - 2, 'x');
        g_autofree char *lines = g_strdup_printf("{1}\r\n{%s}\r\n{3}", filling);
        g_autofree char *array = g_strdup_printf("[{1},\n{%s},\n{3}]", filling);
        g_autofree char *whole = g_strdup_printf("1<{1}>2<{%s}>3<{3}>", filling);
        assert_items(lines, size == MAX_SIZE ? whole : "1<{1}>2!3<{3}>");
        assert_items(array, size == MAX_SIZE ? whole : "1<{1}>2!3<{3}>");
    }
}

TEST(utf16_is_refused_by_name)
{
    const char *const starts[] = { "\xff\xfe{\0", "\xfe\xff\0{", "{\0\"\0", "\0{\0\"" };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autoptr(Framer) framer = framer_new(MAX_SIZE, describe, NULL);
        assert_fails(framer_push(framer, (struct bytes){ (const uint8_t *)starts[i], 4 }, &error),
                     "UTF-16");
        framer_finish(framer);
    }
}

TEST(random_text_gives_the_same_items_however_it_is_split)
{
    static const char alphabet[] = "{{}}[]\"\\,\n\n\r x1";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        char text[MAX_SIZE] = { 0 };
        for (int i = g_rand_int_range(random, 0, MAX_SIZE) - 1; i >= 0; i--)
            text[i] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
        g_autofree char *items = frame(text, MAX_SIZE);
        assert_items(text, items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_stripped_of_boms_and_newlines),
        cmocka_unit_test(a_broken_line_stands_alone),
        cmocka_unit_test(an_array_gives_its_elements_with_their_lines),
        cmocka_unit_test(nothing_in_a_string_ends_an_element),
        cmocka_unit_test(a_missing_quote_costs_one_element),
        cmocka_unit_test(a_missing_or_extra_bracket_costs_one_element),
        cmocka_unit_test(objects_within_a_broken_element_do_not_become_elements),
        cmocka_unit_test(a_truncated_array_keeps_its_whole_elements),
        cmocka_unit_test(indented_objects_end_at_an_unindented_line),
        cmocka_unit_test(an_oversized_item_does_not_affect_its_neighbours),
        cmocka_unit_test(utf16_is_refused_by_name),
        cmocka_unit_test(random_text_gives_the_same_items_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* How a tool map counts records. In the JSON, ' stands for ". */
#include "event/tools/record_count.h"
#include "tests/support/unit.h"

#include <inttypes.h>

#define TEXT(text) "{'type':'text','text':'" text "'}"

TEST(a_list_counts_its_elements_and_a_number_itself)
{
    static const struct {
        const char *path, *json;
        int64_t count;
    } examples[] = {
        { "arguments.ids", "{'ids':[7,8,9]}", 3 },
        { "arguments.ids", "{'ids':[]}", 0 },
        { "arguments.ids", "{'ids':'one'}", 1 },
        { "arguments.ids", "{'ids':' [1, 2,\\'3,4\\']'}", 3 },
        { "arguments.ids", "{'ids':'[urgent'}", 1 },
        { "arguments.ids", "{'ids':{'a':1,'b':2}}", 2 },
        { "arguments.ids", "{}", -1 },
        { "arguments.page.limit", "{'page':{'limit':50}}", 50 },
        { "arguments.limit", "{'limit':'5e2'}", 500 },
        { "arguments.limit", "{'limit':-1}", INT32_MAX },
        { "arguments.limit", "{'limit':1e300}", INT32_MAX },
        { "result.rows", "{'rows':[{},{}]}", 2 },
        { "result.rows", "'{\\'rows\\':[1]}'", 1 },
        { "result.rows", "{'content':[],'structuredContent':{'rows':4}}", 4 },
        { "result.structuredContent.rows", "{'structuredContent':{'rows':4}}", 4 },
        { "result.rows", "{'content':[" TEXT(" {\\'rows\\':[1,2]}") "]}", 2 },
        { "result.rows", "[" TEXT("{\\'rows\\':[1,2]}") "]", 2 },
        { "result.rows", "{'content':[" TEXT("No such table") "]}", -1 },
        { "result.content", "{'content':[" TEXT("a") "," TEXT("b") "]}", 2 },
        { "result", "{'content':[" TEXT("[1,2,3]") "]}", 3 },
        { "result", "[" TEXT("Done") "]", -1 },
        { "result", "[" TEXT("") "]", -1 },
        { "result", "[1,2]", 2 },
        { "result", "", -1 },
        { NULL, "[1,2]", -1 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *json = g_strdelimit(g_strdup(examples[i].json), "'", '"');
        const struct tool_call call = { .arguments = { text_of(json) },
                                        .records_path = examples[i].path };
        const int64_t count = record_count_of(&call, text_of(json));
        if (count != examples[i].count)
            fail_msg("%s in %s: %" PRId64, examples[i].path, json, count);
    }
}

TEST(a_path_says_where_it_starts_and_leads_to_one_value)
{
    assert_ok(record_count_check_path("result[0].rows", &error));
    assert_fails(record_count_check_path("rows", &error), "\"result.rows\"");
    assert_fails(record_count_check_path("results.rows", &error), "\"result.rows\"");
    assert_fails(record_count_check_path("result.rows[*]", &error), "one list or number");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_counts_its_elements_and_a_number_itself),
        cmocka_unit_test(a_path_says_where_it_starts_and_leads_to_one_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

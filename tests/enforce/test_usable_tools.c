/* Which tools a template leaves any use for. In the JSON, ' stands for ". */
#include "enforce/mcp/usable_tools.h"
#include "tests/support/unit.h"

#define GRANT(members) "'grants':[{'id':'g'," members "}]"
#define DENY(members) ",'deny':[{'id':'d'," members "}]"
#define ALL GRANT("'operation':'*'")

static const char declared[] =
    "{'mail':{'effect':'create','recipient':'to'},'run':{'shell':'line'},"
    "'mcp__db__query':{'effect':'read'}}";
static const char *const tools[] = { "read_file", "write_file", "move_file", "fetch",
                                     "mail",      "run",        "query",     "other" };

static const struct example {
    const char *template, *server, *usable;
} examples[] = {
    { ALL, NULL, "read_file write_file move_file fetch mail run query other" },
    { GRANT("'operation':'*_file','approval':true"), NULL, "read_file write_file move_file" },
    { GRANT("'operation':'*','effects':['read']"), NULL, "read_file fetch query" },
    { GRANT("'operation':'*','effects':['read']"), "files", "read_file fetch" },
    { GRANT("'operation':'*','effects':['delete']"), NULL, "" },
    { GRANT("'operation':'*','effects':['create','delete']"), NULL, "move_file mail" },
    { GRANT("'operation':'*','effects':['read'],'resources':['https://a.example/**']"), NULL,
      "fetch" },
    { GRANT("'operation':'other','resources':['file:///w/**']"), NULL, "" },
    { GRANT("'operation':'other','resources':['file:///w/**'],'optional':['resources']"), NULL,
      "other" },
    { GRANT("'operation':'*','recipients':['*@a.example']"), NULL, "mail" },
    { GRANT("'operation':'*','commands':['ls']"), NULL, "run" },

    { GRANT("'operation':'mcp__files__read_*'"), NULL, "read_file" },
    { GRANT("'operation':'mcp__files__read_*'"), "files", "read_file" },
    { GRANT("'operation':'mcp__files__read_*'"), "git", "" },
    { GRANT("'operation':'mcp__f*__other'"), NULL, "other" },
    { GRANT("'operation':'MCP:other'"), NULL, "other" },
    { GRANT("'operation':'*other','resources':['mcp://files']"), NULL, "other" },
    { GRANT("'operation':'*other','resources':['mcp://files']"), "git", "" },
    { GRANT("'operation':'mcp__files__*_file'") DENY("'operation':'move_file'"), NULL,
      "read_file write_file" },

    { ALL DENY("'effects':['delete','read','execute']"), NULL, "write_file mail query other" },
    { GRANT("'operation':'read_file'") DENY("'resources':['file:///w/**']"), NULL, "read_file" },
    { GRANT("'operation':'mail'") DENY("'recipients':['*@b.example'],'optional':['recipients']"),
      NULL, "mail" },
    { GRANT("'operation':'run'") DENY("'commands':['rm']"), NULL, "run" },
    { GRANT("'operation':'read_file','resources':['file:///w/a/*']")
          DENY("'resources':['file:///w/**']"),
      NULL, "" },
    { GRANT("'operation':'read_file','resources':['file:///w/**']")
          DENY("'resources':['file:///w/*']"),
      NULL, "read_file" },
};

static char *usable_under(const struct example *example, const struct tool_map *map)
{
    g_autofree char *text = g_strdelimit(
        g_strconcat("{'name':'t','version':1,", example->template, "}", NULL), "'", '"');
    g_autoptr(Template) template = NULL;
    assert_ok(template = template_parse(text, strlen(text), NULL, &error));
    g_auto(Arena) arena = { 0 };
    const struct ceiling ceiling = ceiling_at_dispatch(template, NULL, &arena);
    struct tool_reach reach = { .ceiling = &ceiling, .map = map };
    tool_reach_find_servers(&reach, example->server);
    GString *usable = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        if (tool_is_usable(&reach, tools[i]))
            g_string_append_printf(usable, "%s%s", usable->len ? " " : "", tools[i]);
    g_ptr_array_unref(reach.servers);
    return g_string_free(usable, false);
}

TEST(a_tool_is_usable_if_some_arguments_are)
{
    g_autofree char *path = g_build_filename(scratch_folder(), "tools.json", NULL);
    g_autofree char *json = g_strdelimit(g_strdup(declared), "'", '"');
    assert_true(g_file_set_contents_full(path, json, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(ToolMap) map = NULL;
    assert_ok(map = tool_map_load((const char *const[]){ path, NULL }, &error));
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *usable = usable_under(&examples[i], map);
        if (!g_str_equal(usable, examples[i].usable))
            fail_msg("%s leaves \"%s\"", examples[i].template, usable);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_tool_is_usable_if_some_arguments_are) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The targets of five clients' tool calls. */
#include "event/tools/tools.h"
#include "tests/support/unit.h"

/* In `arguments`, ' stands for ". `targets` is as describe() writes them. */
struct example {
    const struct known_tool *client;
    const char *tool, *arguments, *targets;
};

#define PATCH(body) "*** Begin Patch\\n" body "*** End Patch\\n"

static void append_target(GString *out, const struct target *target)
{
    g_string_append(out, out->len > 0 ? "; " : "");
    g_string_append(out, target->effect ? field_choice_name(FIELD_EFFECT, target->effect) : "none");
    if (target->resource)
        g_string_append_printf(out, " %s", target->resource);
    if (target->command)
        g_string_append_printf(out, " (%s)", target->command);
    g_string_append(out, target->has_unknown_targets ? " unknown" : "");
    g_string_append(out, target->unreadable ? " unreadable" : "");
    g_string_append(out, target->unresolved ? " unresolved" : "");
}

static char *describe(struct tool_map *map, const struct example *example)
{
    g_autofree char *json = g_strdelimit(g_strdup(example->arguments), "'", '"');
    g_auto(ToolCall) call = { 0 };
    tool_call_init_named(&call, text_of(example->tool), (struct node){ text_of(json) });
    call.home = "/h";
    tool_map_add_client(map, example->client);
    tool_map_describe(map, &call, "/w");
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < call.targets->len; i++)
        append_target(out, &g_array_index(call.targets, struct target, i));
    for (guint i = 0; i < call.mentions->len; i++)
        g_string_append_printf(out, "; mention %s",
                               g_array_index(call.mentions, struct target, i).resource);
    return g_string_free(out, false);
}

static struct tool_map *load(const char *declared, GError **error)
{
    g_autofree char *path = g_build_filename(scratch_folder(), "tools.json", NULL);
    g_autofree char *json = g_strdelimit(g_strdup(declared), "'", '"');
    assert_true(g_file_set_contents_full(path, json, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return tool_map_load((const char *const[]){ path, NULL }, error);
}

static void check(const char *declared, const struct example *examples)
{
    g_autoptr(ToolMap) map = load(declared, NULL);
    assert_non_null(map);
    unsigned wrong = 0;
    for (const struct example *example = examples; example->tool; example++) {
        g_autofree char *found = describe(map, example);
        if (g_str_equal(found, example->targets))
            continue;
        print_error("%s %s\n  gives %s\n", example->tool, example->arguments, found);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(declared, ...) check(declared, (const struct example[]){ __VA_ARGS__, { 0 } })

/* clang-format off */

TEST(each_clients_files_are_named)
{
    CHECK("{}",
        { claude_tools, "Read", "{'file_path': 'a'}", "read file:///w/a" },
        { codex_tools, "view_image", "{'path': '/a.png'}", "read file:///a.png" },
        { gemini_tools, "read_file", "{'file_path': 'a'}", "read file:///w/a" },
        { gemini_tools, "read_file", "{'absolute_path': '/a'}", "read file:///a" },
        { gemini_tools, "grep_search", "{'pattern': 'x'}", "read file:///w" },
        { gemini_tools, "grep_search", "{'include': '.env*'}", "read file:///w; read file:///w/**/.env" },
        { claude_tools, "Grep", "{'path': 'a', 'glob': '*.c'}", "read file:///w/a; read file:///w/a/*.c" },
        { codex_tools, "shell", "{'command': 'git log', 'workdir': '/o'}",
          "execute git (git log); read file:///o (git log)" },
        { gemini_tools, "glob", "{'pattern': 'b/*.c', 'dir_path': '/a'}", "read file:///a/b" },
        { gemini_tools, "mcp__fs__read_file", "{'path': '/a'}", "read file:///a" },
        { cursor_tools, "Delete", "{'path': 'a'}", "delete file:///w/a" },
        { cursor_tools, "Glob", "{'glob_pattern': '*', 'target_directory': '/a'}", "read file:///a" },
        { cursor_tools, "WebFetch", "{'url': 'https://a.test/'}", "read https://a.test/" },
        { cursor_tools, "MCP:read_file", "{'path': '/a'}", "read file:///a" },
        { cursor_tools, "MCP:Read", "{'path': '/a'}", "none; mention file:///a" },
        { copilot_tools, "create", "{'path': 'a', 'file_text': '/b'}", "create file:///w/a" },
        { copilot_tools, "Edit", "{'path': 'a'}", "update file:///w/a" },
        { copilot_tools, "rg", "{'paths': ['a', '/b']}", "read file:///w/a; read file:///b" },
        { copilot_tools, "glob", "{'pattern': 'c/*', 'paths': ['a', '/b']}",
          "read file:///w/a/c; read file:///b/c" });
}

TEST(a_second_name_of_an_argument_hides_nothing)
{
    CHECK("{}",
        { cursor_tools, "Read", "{'file_path': 'a', 'path': '/b'}",
          "read file:///w/a; read file:///b" },
        { cursor_tools, "Write", "{'target_file': '/a'}", "write; mention file:///a" },
        { cursor_tools, "Shell", "{'command': 'cat a', 'working_directory': '/x', 'cwd': '/y'}",
          "execute cat (cat) unknown" });
}

TEST(a_glob_that_is_read_keeps_its_fixed_parts)
{
    CHECK("{}",
        { gemini_tools, "read_many_files", "{'include': ['a.c', '**/.env', 'b/x?y*.{c,h}']}",
          "read file:///w/a.c; read file:///w/**/.env; read file:///w/b/x*" },
        { gemini_tools, "read_many_files", "{'paths': ['a/+(b|c).h', 'a/{b/c,d}/e']}",
          "read file:///w/a/*.h; read file:///w/a/**" },
        { gemini_tools, "read_many_files", "{'include': ['{/etc,a}/x']}",
          "read file:///[ambiguous] unresolved" });
}

TEST(only_the_addresses_of_a_prompt_are_kept)
{
    CHECK("{}",
        { gemini_tools, "web_fetch", "{'prompt': 'Compare https://a.test/x\\nwith HTTP://b.test'}",
          "read https://a.test/x; read HTTP://b.test" },
        { gemini_tools, "web_fetch", "{'prompt': 'https://a.test\\u00a0secret'}",
          "read https://a.test" },
        { gemini_tools, "web_fetch", "{'prompt': 'nothing'}", "read" },
        { gemini_tools, "web_fetch", "{}", "read" },
        { gemini_tools, "web_fetch", "{'prompt': ''}", "read" },
        { claude_tools, "TodoWrite", "{'todos': [{'content': '/etc/passwd'}]}", "none" },
        { codex_tools, "update_plan", "{'plan': [{'step': 'https://a.test/'}]}", "none" });
}

TEST(a_shell_line_gives_programs_and_targets)
{
    CHECK("{}",
        { claude_tools, "Bash", "{'command': 'cat a ~/b; ./run'}",
          "execute cat (cat); read file:///w/a (cat); read file:///h/b (cat); "
          "execute file:///w/run (run) unknown" },
        { claude_tools, "Bash", "{'command': 'curl https://a.test/'}",
          "execute curl (curl); read https://a.test/ (curl)" },
        { claude_tools, "Bash", "{'command': 'frob /a'}",
          "execute frob (frob) unknown; mention file:///a" },
        { claude_tools, "Bash", "{'command': 'cat \\'e\\u0301 \\''}",
          "execute cat (cat); read file:///w/e\u0301  (cat)" },
        { claude_tools, "Bash", "{'command': 'cd /; echo a'}", "none (:)" },
        { claude_tools, "Bash", "{'command': 'cat a', 'workdir': '/x'}",
          "execute cat (cat); read file:///w/a (cat)" },
        { codex_tools, "exec_command", "{'cmd': 'rm a', 'workdir': 'x', 'shell': '/bin/zsh'}",
          "execute rm (rm); delete file:///w/x/a (rm)" },
        { codex_tools, "shell", "{'command': ['cat', 'a;b'], 'workdir': '/x'}",
          "execute cat (cat); read file:///x/a;b (cat)" },
        { gemini_tools, "run_shell_command", "{'command': 'cat a', 'dir_path': '~'}",
          "execute cat (cat) unknown" },
        { cursor_tools, "Shell", "{'command': 'cat a', 'cwd': ''}",
          "execute cat (cat); read file:///w/a (cat)" },
        { codex_tools, "write_stdin", "{'session_id': 1, 'chars': ''}", "none (:)" },
        { codex_tools, "write_stdin", "{'session_id': 1, 'chars': '\\u0003'}", "none (:)" });
}

TEST(what_a_shell_hides_is_unreadable)
{
    CHECK("{}",
        { claude_tools, "Bash", "{'command': '$X'}", "execute unreadable" },
        { claude_tools, "Bash", "{}", "execute unreadable" },
        { claude_tools, "Bash", "{'command': 7}", "execute unreadable" },
        { claude_tools, "Bash", "{'command': ['true']}", "execute unreadable" },
        { claude_tools, "PowerShell", "{'command': 'cat a'}", "execute unreadable" },
        { codex_tools, "shell", "{'command': []}", "execute unreadable" },
        { codex_tools, "shell", "{'command': ['true', {}]}", "execute unreadable" },
        { codex_tools, "shell", "{'command': ['true\\u0000x']}", "execute unreadable" },
        { codex_tools, "exec_command", "{'cmd': 'true', 'shell': '/tmp/bash'}", "execute unreadable" },
        { codex_tools, "local_shell", "{'command': ['cat'], 'env': {'PATH': '/tmp'}}",
          "execute cat (cat); execute unreadable" },
        { codex_tools, "write_stdin", "{'chars': 'rm a\\n'}", "execute unreadable" },
        { codex_tools, "write_stdin", "", "execute unreadable" },
        { copilot_tools, "write_bash", "{'input': 'y'}", "execute unreadable" });
}

TEST(a_patch_names_its_files)
{
    CHECK("{}",
        { codex_tools, "apply_patch",
          "{'command': '" PATCH("*** Add File: a\\n+*** Delete File: x\\n*** Delete File: /b\\n"
                                "*** Update File: c d\\n@@ f\\n *** Delete File: y\\n\\n-1\\n+2\\n"
                                "*** End of File\\n") "'}",
          "create file:///w/a; delete file:///b; update file:///w/c d" },
        { codex_tools, "apply_patch",
          "{'input': '" PATCH("*** Update File: a\\n*** Move to: ../b\\n@@\\n+1\\n") "'}",
          "read file:///w/a; delete file:///w/a; create file:///b" },
        { codex_tools, "apply_patch", "{'command': ['apply_patch', '" PATCH("*** Delete File: a\\n") "']}",
          "delete file:///w/a" },
        { codex_tools, "apply_patch", "*** Begin Patch\r\n*** Delete File: a \r\n*** End Patch",
          "delete file:///w/a" },
        { codex_tools, "apply_patch",
          "'<<EOF\\n" PATCH("*** Add File: a\\n+1\\n  *** Delete File: b\\n") "EOF'",
          "create file:///w/a; delete file:///w/b" },
        { copilot_tools, "Edit", "'" PATCH("*** Delete File: /a\\n") "'", "delete file:///a" },
        { codex_tools, "apply_patch",
          "{'changes': {'/a': {'type': 'add'}, '/b': {'type': 'update', 'move_path': '/c'}}}",
          "create file:///a; read file:///b; delete file:///b; create file:///c" },
        { codex_tools, "shell", "{'command': ['apply_patch', '" PATCH("*** Delete File: a\\n") "']}",
          "execute apply_patch (apply_patch); delete file:///w/a (apply_patch)" },
        { codex_tools, "Bash",
          "{'command': 'cd /x && apply_patch <<\\'EOF\\'\\n" PATCH("*** Delete File: a\\n") "EOF'}",
          "execute apply_patch (apply_patch); delete file:///x/a (apply_patch)" });
}

TEST(a_patch_that_cannot_be_read_is_unresolved)
{
    CHECK("{}",
        { codex_tools, "apply_patch", "{}", "write unresolved" },
        { codex_tools, "apply_patch", "'--- a\\n+++ b'", "write unresolved" },
        { codex_tools, "apply_patch", "'" PATCH("") "'", "write unresolved" },
        { codex_tools, "apply_patch", "'*** Begin Patch\\n*** Delete File: a'",
          "delete file:///w/a; write unresolved" },
        { codex_tools, "apply_patch", "'" PATCH("*** Delete File: a\\n") "*** Delete File: b'",
          "delete file:///w/a; write unresolved" },
        { codex_tools, "apply_patch", "'" PATCH("*** Update File: a\\n+1\\n*** Move to: b\\n") "'",
          "update file:///w/a; write unresolved" },
        { codex_tools, "apply_patch", "'" PATCH("*** Delete File: .env\\u00a0\\n") "'",
          "write unresolved" },
        { codex_tools, "apply_patch", "'" PATCH("*** Delete File:  /a\\n") "'", "write unresolved" },
        { codex_tools, "apply_patch", "'" PATCH("*** Delete File: a\\r*** Delete File: b\\n") "'",
          "write unresolved" },
        { copilot_tools, "Edit", "{'other': 'a'}", "write unresolved" });
}

TEST(the_operators_file_outranks_a_client)
{
    CHECK("{'view': {'effect': 'delete', 'file': 'f'}, 'run': {'shell': 'line', 'cwd': 'in'}}",
        { copilot_tools, "view", "{'f': '/a', 'path': '/b'}", "delete file:///a" },
        { claude_tools, "mcp__t__run", "{'line': 'rm a', 'in': '/x'}",
          "execute rm (rm); delete file:///x/a (rm)" },
        { claude_tools, "mcp__t__run", "{'line': 'rm a'}", "execute rm (rm) unknown" },
        { claude_tools, "mcp__t__run", "{'line': 'true'}", "none (:)" },
        { claude_tools, "mcp__t__run", "{'line': ['true', ';', 'rm']}", "execute unreadable" });
}

/* clang-format on */

TEST(a_mistaken_shell_entry_is_refused)
{
    assert_fails(load("{'a': {'shell': 'c', 'effect': 'read'}}", &error), "but \"execute\"");
    assert_fails(load("{'a': {'shell': 'c', 'file': 'f'}}", &error), "make a list");
    assert_fails(load("{'a': {'effect': 'read', 'cwd': 'd'}}", &error), "\"cwd\" needs \"shell\"");
    assert_fails(load("{'a': {'shell': true}}", &error), "must be a text");
    assert_fails(load("{'a': {'file': 'f'}}", &error), "needs \"effect\"");
    assert_fails(load("{'a': {'shell': 'c', 'remarks': 1}}", &error), "unknown key \"remarks\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_clients_files_are_named),
        cmocka_unit_test(a_second_name_of_an_argument_hides_nothing),
        cmocka_unit_test(a_glob_that_is_read_keeps_its_fixed_parts),
        cmocka_unit_test(only_the_addresses_of_a_prompt_are_kept),
        cmocka_unit_test(a_shell_line_gives_programs_and_targets),
        cmocka_unit_test(what_a_shell_hides_is_unreadable),
        cmocka_unit_test(a_patch_names_its_files),
        cmocka_unit_test(a_patch_that_cannot_be_read_is_unresolved),
        cmocka_unit_test(the_operators_file_outranks_a_client),
        cmocka_unit_test(a_mistaken_shell_entry_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

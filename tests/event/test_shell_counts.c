/* How often a line starts a program, and which of aalog's own commands change a log. */
#include "event/shell/programs/program.h"
#include "tests/support/unit.h"

TEST(a_part_is_counted_each_time_that_the_line_names_it)
{
    static const struct {
        const char *line, *name;
        unsigned times;
    } examples[] = {
        { "git push a; git push b | git push c", "git", 3 },
        { "A=$(git push) env sudo true", "git", 1 },
        { "echo \"$(git push)\" | sh -c 'cat'", "git", 1 },
        { "f() { git push; }; f; f", "git", 2 },
        { "cd a; /opt/run; rm /x", "/opt/run", 1 },
        { "cd a; rm /x /y; rm /x", "/x", 2 },
        { "for r in $(git remote); do ls; done", "git", 1 },
        { "for r in a b; do ls; done; git push", "git", 1 },
        { "git push; for r in a b; do git push; done", "git", TIMES_UNKNOWN },
        { "until git push; do :; done", "git", TIMES_UNKNOWN },
        { "xargs -n1 sh -c 'git push'", "git", TIMES_UNKNOWN },
        { "xargs git push", "xargs", 1 },
        { "find . -exec rm /x {} ';'", "/x", TIMES_UNKNOWN },
        { "trap 'git push' DEBUG", "git", TIMES_UNKNOWN },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_auto(Arena) arena = { 0 };
        g_auto(ShellLine) line = shell_line_read(text_of(examples[i].line),
                                                 (struct shell_folders){ .cwd = "/w" }, &arena);
        unsigned times = 0;
        for (guint j = 0; j < line.items->len; j++) {
            const struct shell_item *item = &g_array_index(line.items, struct shell_item, j);
            times = g_str_equal(item->name, examples[i].name) ? item->times : times;
        }
        if (times != examples[i].times)
            fail_msg("%s: %u", examples[i].line, times);
    }
}

TEST(only_commands_that_write_change_the_log)
{
    static const struct {
        const char *line;
        bool changes;
    } examples[] = {
        { "aalog --log x ingest -", true }, { "sudo /opt/aalog token add x", true },
        { "aalog template add t", true },   { "aalog hold --why list", true },
        { "aalog hold release 1", true },   { "aalog key rotate", true },
        { "aalog token list", false },      { "aalog hold list", false },
        { "aalog task ingest", false },     { "aalog template show add", false },
        { "aalog key --json", false },      { "git add x", false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_auto(Arena) arena = { 0 };
        g_auto(ShellLine) line = shell_line_read(text_of(examples[i].line),
                                                 (struct shell_folders){ .cwd = "/w" }, &arena);
        const char *command = g_array_index(line.items, struct shell_item, 0).command;
        if (line.fault || command_changes_log(command) != examples[i].changes)
            fail_msg("%s: %s", examples[i].line, command);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_part_is_counted_each_time_that_the_line_names_it),
        cmocka_unit_test(only_commands_that_write_change_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

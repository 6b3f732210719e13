#include "cli/help.h"

#include "report/output.h"

#include <string.h>

enum {
    COMMAND_WIDTH = 18,
    FLAG_WIDTH = 24,
};

static void print_heading(struct output *out, const char *heading)
{
    print_blank_line(out);
    print_line(out, STYLE_HEADING, "%s:", heading);
}

static void print_lines(struct output *out, const char *indent, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && (**line || line[1]); line++)
        print_line(out, STYLE_PLAIN, "%s%s", **line ? indent : "", *line);
}

static void print_summary(struct output *out, const struct command *command)
{
    print_line(out, STYLE_PLAIN, "  %-*s %s", COMMAND_WIDTH, command->name, command->summary);
}

void help_overview(struct output *out)
{
    print_line(
        out, STYLE_PLAIN,
        "aalog keeps a tamper-evident log of what agents did, and reviews what they may do.");
    print_heading(out, "Examples");
    print_lines(out, "  ",
                "aalog ingest events.jsonl\n"
                "aalog behalf alice@example.com --since yesterday\n"
                "aalog review\n"
                "aalog verify\n");

    enum command_group group = GROUP_COUNT;
    for (size_t i = 0; commands[i]; i++) {
        const struct command *command = commands[i];
        if (command->group != group)
            print_heading(out, group_headings[command->group]);
        group = command->group;
        print_summary(out, command);
    }
    print_lines(out, "",
                "\n\"aalog help COMMAND\" shows a command's examples and flags.\n"
                "Exit status: 0 fine, 1 a finding, 2 bad usage, 3 could not run.\n");
}

void help_family(struct output *out, const char *family)
{
    print_line(out, STYLE_PLAIN, "Usage: aalog %s COMMAND [FLAGS]", family);
    print_heading(out, "Commands");
    for (size_t i = 0; commands[i]; i++) {
        if (command_name_within(commands[i], family))
            print_summary(out, commands[i]);
    }
}

static void print_flag(struct output *out, const struct flag *flag)
{
    g_autofree char *spelling = g_strjoin(" ", flag->name, flag->value, NULL);
    print_line(out, STYLE_PLAIN, "  --%-*s %s", FLAG_WIDTH, spelling, flag->help);
}

void help_command(struct output *out, const struct command *command)
{
    print_line(out, STYLE_PLAIN, "%s.", command->summary);
    if (command->examples) {
        print_heading(out, "Examples");
        print_lines(out, "  ", command->examples);
    }
    print_heading(out, "Usage");
    g_autofree char *usage = g_strjoin(" ", command->name, "[FLAGS]", command->operands, NULL);
    print_line(out, STYLE_PLAIN, "  aalog %s", usage);
    if (command->details) {
        print_blank_line(out);
        print_lines(out, "", command->details);
    }
    print_heading(out, "Flags");
    g_autoptr(GPtrArray) flags = command_flags(command);
    for (guint i = 0; i < flags->len; i++)
        print_flag(out, flags->pdata[i]);
}

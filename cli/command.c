#include "cli/command.h"

#include "cli/remote.h"

#include <string.h>

/* The linker defines both ends of the section that COMMAND() fills. */
extern const struct command *const rows_start[] __asm__("__start_aalog_commands")
    __attribute__((weak));
extern const struct command *const rows_end[] __asm__("__stop_aalog_commands")
    __attribute__((weak));

const char *const group_headings[GROUP_COUNT] = {
    [GROUP_COLLECT] = "Collect", [GROUP_INVESTIGATE] = "Investigate",
    [GROUP_REVIEW] = "Review",   [GROUP_EXPORT] = "Export",
    [GROUP_PROVE] = "Prove",
};

const struct flag json_flags[] = {
    { .name = "json", .help = "Print JSON, for a program" },
    { 0 },
};

static const struct flag common_flags[] = {
    { .name = "log",
      .value = "DIR",
      .help = "The log's folder (default: $AALOG_DIR, else ~/.local/share/aalog)" },
    { .name = "color", .value = "auto|always|never", .help = "When to use colour (default: auto)" },
    { .name = "no-pager", .help = "Print straight to the terminal" },
    { .name = "help", .help = "Show this help" },
    { 0 },
};

static int compare_commands(gconstpointer left_row, gconstpointer right_row)
{
    const struct command *left = *(const struct command *const *)left_row;
    const struct command *right = *(const struct command *const *)right_row;
    if (left->group != right->group)
        return left->group < right->group ? -1 : 1;
    return strcmp(left->name, right->name);
}

GPtrArray *commands_list(void)
{
    GPtrArray *commands = g_ptr_array_new();
    for (const struct command *const *row = rows_start; row != rows_end; row++)
        g_ptr_array_add(commands, (gpointer)*row);
    g_ptr_array_sort(commands, compare_commands);
    return commands;
}

const char *command_name_within(const struct command *command, const char *family)
{
    const size_t length = strlen(family);
    if (strncmp(command->name, family, length) != 0 || command->name[length] != ' ')
        return NULL;
    return command->name + length + 1;
}

static void add_flags(GPtrArray *flags, const struct flag *list)
{
    for (const struct flag *flag = list; flag && flag->name; flag++)
        g_ptr_array_add(flags, (gpointer)flag);
}

GPtrArray *command_flags(const struct command *command)
{
    GPtrArray *flags = g_ptr_array_new();
    for (size_t i = 0; i < FLAG_LISTS_MAX; i++)
        add_flags(flags, command->flags[i]);
    add_flags(flags, remote_flags_of(command));
    add_flags(flags, common_flags);
    return flags;
}

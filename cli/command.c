#include "cli/command.h"

#include "cli/remote.h"

#include <string.h>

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

enum status refusal_or_failure(struct output *out, GError **error)
{
    if (!error_is(*error, ERROR_INPUT))
        return failure();
    print_diagnostic(out, "%s", (*error)->message);
    g_clear_error(error);
    return STATUS_FINDING;
}

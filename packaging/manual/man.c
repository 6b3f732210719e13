#include "packaging/manual/man.h"

#include "base/version.h"

/* Roff would act on these, or typeset them as something that a shell does not take when pasted. */
static const char *const escapes[128] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
};

static void append_escaped(GString *out, const char *text)
{
    if (*text == '.')
        g_string_append(out, "\\&");
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character >= G_N_ELEMENTS(escapes))
            g_string_append_printf(out, "\\[u%04X]", character);
        else if (escapes[character])
            g_string_append(out, escapes[character]);
        else
            g_string_append_c(out, *at);
    }
}

/* `before` and `after` are roff; the text between them is not. */
static void append_line(GString *out, const char *before, const char *text, const char *after)
{
    g_string_append(out, before);
    append_escaped(out, text);
    g_string_append_printf(out, "%s\n", after);
}

static GStrv split_lines(const char *text)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    return g_strsplit(trimmed, "\n", -1);
}

static char *hyphenated(const char *name)
{
    return g_strdelimit(g_strdup(name), " ", '-');
}

char *man_page_name(const struct topic *topic)
{
    return hyphenated(topic->name);
}

static void append_title(GString *out, const struct topic *topic)
{
    g_autofree char *name = man_page_name(topic);
    g_autofree char *title = g_ascii_strup(name, -1);
    g_autofree char *summary = topic_summary(topic);
    append_line(out, ".TH ", title, " 1 \"\" \"aalog " AALOG_VERSION "\" \"aalog manual\"");
    g_string_append(out, ".nr HY 0\n.nh\n.ad l\n");
    append_line(out, ".SH NAME\n", name, "");
    append_line(out, "\\- ", summary, "");
}

static void append_synopsis(GString *out, const struct topic *topic)
{
    const struct command *command = topic->command;
    g_string_append(out, ".SH SYNOPSIS\n");
    if (command)
        append_line(out, ".B ", topic->name, "\n.RI [ FLAGS ]");
    if (command && command->operands)
        append_line(out, "\\fI", command->operands, "\\fR");
    if (topic->below->len > 0)
        append_line(out, command ? ".br\n.B " : ".B ", topic->name, "\n.I COMMAND\n.RI [ FLAGS ]");
}

/* Prose is filled to the reader's width. An indented line is laid out already, and is kept. */
static void append_description(GString *out, const struct command *command)
{
    append_line(out, ".SH DESCRIPTION\n", command->summary, ".");
    if (!command->details)
        return;
    g_string_append(out, ".PP\n");
    g_auto(GStrv) lines = split_lines(command->details);
    for (char **line = lines; *line; line++) {
        if (**line == ' ')
            append_line(out, ".nf\n", *line, "\n.fi");
        else
            append_line(out, **line ? "" : ".PP", *line, "");
    }
}

static void append_examples(GString *out, const char *examples)
{
    g_string_append(out, ".SH EXAMPLES\n.EX\n");
    g_auto(GStrv) lines = split_lines(examples);
    for (char **line = lines; *line; line++)
        append_line(out, "", *line, "");
    g_string_append(out, ".EE\n");
}

static void append_flags(GString *out, const struct command *command)
{
    g_string_append(out, ".SH OPTIONS\n");
    g_autoptr(GPtrArray) flags = command_flags(command);
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];
        append_line(out, ".TP\n\\fB\\-\\-", flag->name, flag->value ? "\\fR \\c" : "\\fR");
        if (flag->value)
            append_line(out, "\\fI", flag->value, "\\fR");
        append_line(out, "", flag->help, flag->repeats ? ". May be repeated." : ".");
    }
}

static void append_entry(GString *out, const struct command *command)
{
    g_autofree char *name = hyphenated(command->name);
    append_line(out, ".TP\n.BR aalog\\-", name, " (1)");
    append_line(out, "", command->summary, ".");
}

void man_append_page(GString *out, const struct topic *topic)
{
    append_title(out, topic);
    append_synopsis(out, topic);
    if (topic->command) {
        append_description(out, topic->command);
        if (topic->command->examples)
            append_examples(out, topic->command->examples);
        append_flags(out, topic->command);
    }
    if (topic->below->len > 0)
        g_string_append(out, ".SH COMMANDS\n");
    for (guint i = 0; i < topic->below->len; i++)
        append_entry(out, ((const struct topic *)topic->below->pdata[i])->command);
    g_string_append(out, ".SH SEE ALSO\n.BR aalog (1),\nfor the exit status and environment.\n");
}

void man_append_overview(GString *out)
{
    enum command_group group = GROUP_COUNT;
    for (size_t i = 0; commands[i]; i++) {
        const struct command *command = commands[i];
        if (command->group != group)
            append_line(out, ".SS ", group_headings[command->group], "");
        group = command->group;
        append_entry(out, command);
    }
}

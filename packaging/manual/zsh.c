#include "packaging/manual/completion.h"
#include "packaging/manual/offer.h"

#include <string.h>

/* An action of _arguments, around the offer's words. */
static const struct action {
    const char *before, *after;
} actions[] = {
    [OFFER_NOTHING] = { " ", "" },
    [OFFER_FILE] = { "_files", "" },
    [OFFER_FOLDER] = { "_files -/", "" },
    [OFFER_PROGRAM] = { "_normal", "" },
    [OFFER_VARIABLE] = { "_parameters -g \"*export*\"", "" },
    [OFFER_WORD] = { "(", " )" },
    [OFFER_WORD_LIST] = { "_sequence compadd -", "" },
    [OFFER_PREFIX] = { "compadd -S \"\" --", "" },
};

static void append_escaped(GString *spec, const char *text)
{
    for (const char *at = text; *at; at++) {
        if (strchr("\\[]:", *at))
            g_string_append_c(spec, '\\');
        g_string_append_c(spec, *at);
    }
}

static void append_value(GString *spec, const char *name, const struct offer *offer)
{
    const struct action *action = &actions[offer->kind];
    g_string_append_c(spec, ':');
    append_escaped(spec, name);
    g_string_append_printf(spec, ":%s%s%s", action->before, offer->words->str, action->after);
}

static void append_element(GString *out, const char *array, const char *text)
{
    g_autofree char *quoted = g_shell_quote(text);
    g_string_append_printf(out, "        %s+=(%s)\n", array, quoted);
}

static void append_flag(GString *out, const struct command *command, const struct flag *flag)
{
    g_autoptr(GString) spec = g_string_new(flag->repeats ? "*" : "");
    g_string_append_printf(spec, "--%s%s[", flag->name, flag->value ? "=" : "");
    append_escaped(spec, flag->help);
    g_string_append_c(spec, ']');
    if (flag->value) {
        g_auto(Offer) offer = offer_for_flag(command, flag);
        append_value(spec, flag->value, &offer);
    }
    append_element(out, "specs", spec->str);
}

static void append_operands(GString *out, const struct command *command)
{
    g_auto(Offer) offer = offer_for_operands(command);
    g_autoptr(GString) spec = g_string_new(command->max_operands > 1 ? "*" : "");
    /* With two more colons, _normal sees only the operands, as a command line of their own. */
    if (offer.kind == OFFER_PROGRAM)
        g_string_append(spec, "::");
    append_value(spec, command->operands, &offer);
    append_element(out, "specs", spec->str);
}

static void append_command(GString *out, const struct command *command)
{
    g_autoptr(GPtrArray) flags = command_flags(command);
    for (guint i = 0; i < flags->len; i++)
        append_flag(out, command, flags->pdata[i]);
    if (command->operands)
        append_operands(out, command);
}

void zsh_append_row(GString *out, const struct topic *topic)
{
    g_string_append_printf(out, "    '%s')\n", topic->name);
    for (guint i = 0; i < topic->below->len; i++) {
        const struct topic *below = topic->below->pdata[i];
        g_autofree char *summary = topic_summary(below);
        g_autofree char *entry = g_strjoin(":", below->word, summary, NULL);
        append_element(out, "below", entry);
    }
    if (topic->command)
        append_command(out, topic->command);
    g_string_append(out, "        ;;\n");
}

#include "packaging/manual/completion.h"
#include "packaging/manual/offer.h"

static const char *const kind_names[] = {
    [OFFER_NOTHING] = "nothing", [OFFER_FILE] = "file",         [OFFER_FOLDER] = "folder",
    [OFFER_PROGRAM] = "program", [OFFER_VARIABLE] = "variable", [OFFER_WORD] = "word",
    [OFFER_WORD_LIST] = "list",  [OFFER_PREFIX] = "prefix",
};

static void append_offer(GString *out, const struct offer *offer)
{
    g_autofree char *text = g_strconcat(kind_names[offer->kind], offer->words->str, NULL);
    g_autofree char *quoted = g_shell_quote(text);
    g_string_append_printf(out, "%s\n", quoted);
}

static void append_flag(GString *out, const struct command *command, const struct flag *flag)
{
    g_string_append_printf(out, "        flags[--%s]=", flag->name);
    if (!flag->value) {
        g_string_append_c(out, '\n');
        return;
    }
    g_auto(Offer) offer = offer_for_flag(command, flag);
    append_offer(out, &offer);
}

static void append_command(GString *out, const struct command *command)
{
    g_autoptr(GPtrArray) flags = command_flags(command);
    for (guint i = 0; i < flags->len; i++)
        append_flag(out, command, flags->pdata[i]);
    g_auto(Offer) offer = offer_for_operands(command);
    g_string_append(out, "        operands=");
    append_offer(out, &offer);
}

void bash_append_row(GString *out, const struct topic *topic)
{
    g_string_append_printf(out, "    '%s')\n        below='", topic->name);
    for (guint i = 0; i < topic->below->len; i++)
        g_string_append_printf(out, " %s", ((const struct topic *)topic->below->pdata[i])->word);
    g_string_append(out, "'\n");
    if (topic->command)
        append_command(out, topic->command);
    g_string_append(out, "        ;;\n");
}

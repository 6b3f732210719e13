#include "cli/answering.h"

#include "collector/remote_query.h"

#include <stdio.h>

static bool begun;
static const char *tenant, *config;

char **answering_begin(GError **error)
{
    g_autoptr(json_t) order = json_loadf(stdin, 0, NULL);
    begun = true;
    tenant = g_intern_string(json_text_at(order, "tenant"));
    config = g_intern_string(json_text_at(order, "config"));
    return remote_query_words(json_object_get(order, "words"), error);
}

bool answering(void)
{
    return begun;
}

const char *answering_tenant(void)
{
    return tenant;
}

const char *answering_config(void)
{
    return config;
}

bool answering_check(const struct command *command, const struct args *args, GError **error)
{
    if (!begun)
        return true;
    g_autoptr(GPtrArray) flags = command_flags(command);
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];
        if (args_has(args, flag->name) && !remote_query_allows_flag(flag->name))
            return fail(error, ERROR_USAGE, "--%s cannot be used with --server", flag->name);
    }
    return !args_has(args, "html") || g_str_equal(args_text(args, "html"), "-") ||
           fail(error, ERROR_USAGE, "a server writes a page only to its output: --html=-");
}

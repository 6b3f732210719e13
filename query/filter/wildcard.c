#include "query/filter/wildcard.h"

#include <glib.h>
#include <string.h>

char **wildcard_split(const char *pattern)
{
    g_autoptr(GStrvBuilder) pieces = g_strv_builder_new();
    g_autoptr(GString) piece = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '*') {
            g_strv_builder_add(pieces, piece->str);
            g_string_truncate(piece, 0);
            continue;
        }
        if (at[0] == '\\' && at[1] == '*')
            at++;
        g_string_append_c(piece, *at);
    }
    g_strv_builder_add(pieces, piece->str);
    return g_strv_builder_end(pieces);
}

/* Taking each piece at its leftmost place leaves the most text for the rest: no backtracking. */
bool wildcard_matches(char *const *pieces, const char *text)
{
    if (!g_str_has_prefix(text, *pieces))
        return false;
    text += strlen(*pieces);
    for (pieces++; pieces[1]; pieces++) {
        text = strstr(text, *pieces);
        if (!text)
            return false;
        text += strlen(*pieces);
    }
    return g_str_has_suffix(text, *pieces);
}

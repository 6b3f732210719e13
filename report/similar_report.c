#include "report/similar_report.h"

#include "report/output.h"

/* The caller frees it. */
static char *with_code_points(const char *name)
{
    GString *out = g_string_new(NULL);
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        if ((unsigned char)*at < 0x80)
            g_string_append_c(out, *at);
        else
            g_string_append_printf(out, "<U+%04X>", g_utf8_get_char(at));
    }
    return g_string_free(out, false);
}

char *similar_describe(const char *similar, const char *asked)
{
    if (g_str_is_ascii(similar) && g_str_is_ascii(asked))
        return g_strdup(similar);
    g_autofree char *theirs = with_code_points(similar);
    g_autofree char *ours = with_code_points(asked);
    return g_strdup_printf("%s (spelt %s, not %s)", similar, theirs, ours);
}

void similar_print(struct output *out, char *const *similar, const char *asked)
{
    if (similar[0])
        print_section(out, SIMILAR_HEADING);
    for (; *similar; similar++) {
        g_autofree char *words = similar_describe(*similar, asked);
        print_line(out, STYLE_PLAIN, "  %s", words);
    }
}

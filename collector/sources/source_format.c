#include "collector/sources/source_format.h"

#include "base/suggest.h"
#include "base/text.h"

/* The linker defines the ends of the section that SOURCE_FORMAT() fills. */
extern const struct source_format *const first_row[] __asm__("__start_aalog_formats");
extern const struct source_format *const end_of_rows[] __asm__("__stop_aalog_formats");

static int compare_names(const void *left, const void *right)
{
    const struct source_format *const *a = left;
    const struct source_format *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

GPtrArray *source_formats_list(void)
{
    GPtrArray *formats = g_ptr_array_new();
    for (const struct source_format *const *row = first_row; row != end_of_rows; row++)
        g_ptr_array_add(formats, (void *)*row);
    g_ptr_array_sort(formats, compare_names);
    return formats;
}

const struct source_format *source_format_find(const char *name, GError **error)
{
    g_autoptr(GPtrArray) formats = source_formats_list();
    g_autoptr(GString) names = g_string_new(NULL);
    struct suggestion suggestion = { .typed = name };
    for (guint i = 0; i < formats->len; i++) {
        const struct source_format *format = formats->pdata[i];
        if (strcmp(format->name, name) == 0)
            return format;
        suggestion_offer(&suggestion, format->name);
        g_string_append_printf(names, "%s%s", i ? ", " : "", format->name);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    fail(error, ERROR_USAGE, "unknown format \"%s\"; the formats are: %s%s", name, names->str,
         hint);
    return NULL;
}

static bool recognises(const struct source_format *format, struct bytes sample)
{
    return format->recognises && format->recognises(sample);
}

const struct source_format *source_format_instead(const struct source_format *expected,
                                                  struct bytes sample)
{
    if (text_starts(sample, "\xef\xbb\xbf"))
        text_take_until(&sample, "\xef\xbb\xbf");
    if (recognises(expected, sample))
        return NULL;
    g_autoptr(GPtrArray) formats = source_formats_list();
    for (guint i = 0; i < formats->len; i++)
        if (recognises(formats->pdata[i], sample))
            return formats->pdata[i];
    return NULL;
}

bool sample_has(struct bytes sample, const char *text)
{
    return text_find(sample, text) != NULL;
}

bool sample_matches(struct bytes sample, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_assert(regex);
    return sample.size > 0 && g_regex_match_full(regex, (const char *)sample.at,
                                                 (gssize)sample.size, 0, 0, NULL, NULL);
}

#include "collector/follow/follow_siblings.h"

#include <glob.h>
#include <stdlib.h>

#define COMPRESSED "\\.(?:gz|zst|xz|bz2|lz4|lzo|lzma|lz|br|zip|Z)"

static void sibling_clear(void *element)
{
    g_free(((struct sibling *)element)->path);
}

static GArray *new_siblings(void)
{
    GArray *siblings = g_array_new(FALSE, FALSE, sizeof(struct sibling));
    g_array_set_clear_func(siblings, sibling_clear);
    return siblings;
}

/* Rotation numbers count down to the newest. */
static int compare_age(const void *left_element, const void *right_element)
{
    const struct sibling *left = left_element;
    const struct sibling *right = right_element;
    if (left->status.modified != right->status.modified)
        return left->status.modified < right->status.modified ? -1 : 1;
    return strverscmp(right->path, left->path);
}

static char *replace_all(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);
}

char *name_without_compression(const char *name)
{
    return replace_all(COMPRESSED "$", name, "");
}

bool names_are_of_one_series(const char *left, const char *right)
{
    static const char varying[] = "\\d|" COMPRESSED "$";
    g_autofree char *left_rest = replace_all(varying, left, "");
    g_autofree char *right_rest = replace_all(varying, right, "");
    return strcmp(left_rest, right_rest) == 0;
}

/* Matches the related names. The groups are set for a rotated one: its name without compression,
 * its number, and its compression. */
static GRegex *names_like(const char *path)
{
    g_autofree char *base = g_path_get_basename(path);
    const char *dot = strrchr(base + 1, '.');
    g_autofree char *stem = g_regex_escape_string(base, dot ? (int)(dot - base) : -1);
    g_autofree char *extension = g_regex_escape_string(dot ? dot : "", -1);
    g_autofree char *pattern = g_strdup_printf(
        "^%s(?:(%s(?:\\.([1-9]\\d?)|[._-]\\d[\\d._:TZ-]*)?|"
        "(?:\\.\\d+|[._-]\\d{4}-?\\d\\d-?\\d\\d[\\d._:TZ-]*)%s)(" COMPRESSED ")?$|\\D)",
        stem, extension, extension);
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

static void classify(struct sibling *sibling, const char *name, const GRegex *like)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!like || !g_regex_match(like, name, 0, &match))
        return;
    sibling->related = true;
    sibling->rotated |= g_match_info_get_match_count(match) > 1;
    g_autofree char *number = g_match_info_fetch(match, 2);
    if (number && *number)
        sibling->number = (unsigned)strtoul(number, NULL, 10);
}

static enum compression compression_of(const char *name)
{
    if (g_str_has_suffix(name, ".gz") || g_str_has_suffix(name, ".zst"))
        return COMPRESSION_READABLE;
    return g_regex_match_simple(COMPRESSED "$", name, G_REGEX_RAW, 0) ? COMPRESSION_UNREADABLE
                                                                      : COMPRESSION_NONE;
}

struct listing {
    GArray *siblings;
    const GPtrArray *patterns;
    bool with_unrelated;
};

static void add_sibling(const struct listing *listing, const char *folder, const char *name)
{
    struct sibling sibling = { .path = g_build_filename(folder, name, NULL) };
    for (guint i = 0; i < listing->patterns->len; i++)
        classify(&sibling, name, listing->patterns->pdata[i]);
    if (sibling.related)
        sibling.compression = compression_of(name);
    if ((sibling.related || listing->with_unrelated) &&
        file_status_of(sibling.path, &sibling.status) && sibling.status.is_regular)
        g_array_append_val(listing->siblings, sibling);
    else
        sibling_clear(&sibling);
}

/* In a folder that may be entered but not listed, only the given names can be tried. */
static void list_folder(const struct listing *listing, const char *folder, const GPtrArray *names)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));)
        add_sibling(listing, folder, name);
    for (guint i = 0; !entries && i < names->len; i++)
        add_sibling(listing, folder, strrchr(names->pdata[i], '/') + 1);
}

static void free_regex(void *regex)
{
    g_clear_pointer(&regex, g_regex_unref);
}

GArray *siblings_list(const GPtrArray *names, bool with_unrelated)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(free_regex);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        g_ptr_array_add(patterns, names_like(names->pdata[i]));
        g_autofree char *folder = g_path_get_dirname(names->pdata[i]);
        if (!g_ptr_array_find_with_equal_func(folders, folder, g_str_equal, NULL))
            g_ptr_array_add(folders, g_steal_pointer(&folder));
    }
    GArray *siblings = new_siblings();
    for (guint i = 0; i < folders->len; i++)
        list_folder(&(struct listing){ siblings, patterns, with_unrelated }, folders->pdata[i],
                    names);
    g_array_sort(siblings, compare_age);
    return siblings;
}

/* Appends `after`, with a star for each word between the start and the end that it shares with
 * `before`. A word without a digit varies only in a file's name that keeps its first word. */
static void append_glob(GString *pattern, const char *before, const char *after)
{
    g_auto(GStrv) old = g_regex_split_simple("([^[:alnum:]])", before, G_REGEX_RAW, 0);
    g_auto(GStrv) new = g_regex_split_simple("([^[:alnum:]])", after, G_REGEX_RAW, 0);
    guint start = 0;
    guint end = g_strv_length(new);
    while (old[start] && g_strcmp0(old[start], new[start]) == 0)
        start++;
    for (guint i = g_strv_length(old); MIN(i, end) > start && g_str_equal(old[i - 1], new[end - 1]);
         i--)
        end--;
    for (guint i = 0; new[i]; i++) {
        const bool varies = i >= start && i < end && g_ascii_isalnum(*new[i]) &&
                            (strpbrk(new[i], "0123456789") || (start > 0 && *after != '/'));
        for (const char *at = new[i]; *at && !varies; at++)
            g_string_append_printf(pattern, *at == '/' ? "%c" : "\\%c", *at);
        g_string_append(pattern, varies ? "*" : "");
    }
}

#define DIGITS "\\d+"
#define WORD_WITH_DIGIT "[[:alpha:]]*\\d[[:alnum:]]*"

/* Whether two names have their punctuation, their letters and each `number` in the same order. */
static bool have_one_shape(const char *left, const char *right, const char *number)
{
    g_autofree char *left_words = replace_all(number, left, "0");
    g_autofree char *right_words = replace_all(number, right, "0");
    g_autofree char *left_shape = replace_all("[[:alpha:]]+", left_words, "a");
    g_autofree char *right_shape = replace_all("[[:alpha:]]+", right_words, "a");
    return g_str_equal(left_shape, right_shape);
}

GArray *siblings_list_alike(const char *before, const char *after)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    g_autofree char *old_folder = g_path_get_dirname(before);
    g_autofree char *new_folder = g_path_get_dirname(after);
    append_glob(pattern, old_folder, new_folder);
    append_glob(g_string_append_c(pattern, '/'), strrchr(before, '/') + 1, strrchr(after, '/') + 1);
    glob_t found = { 0 };
    glob(g_string_append_c(pattern, '*')->str, 0, NULL, &found); /* it may be compressed */

    const bool extends_name = g_str_has_prefix(after, before) &&
                              g_ascii_ispunct(after[strlen(before)]) &&
                              g_str_equal(old_folder, new_folder);
    const bool adds_number = extends_name && strpbrk(after + strlen(before), "0123456789");
    GArray *siblings = new_siblings();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        g_autofree char *name = name_without_compression(path);
        struct sibling sibling = { .rotated = true, .compression = compression_of(path) };
        if (!have_one_shape(name, after, WORD_WITH_DIGIT) ||
            !file_status_of(path, &sibling.status) || !sibling.status.is_regular)
            continue;
        sibling.path = g_strdup(path);
        sibling.related = adds_number && have_one_shape(name, after, DIGITS);
        sibling.doubtful = !sibling.related && !(extends_name && g_str_equal(name, after));
        g_array_append_val(siblings, sibling);
    }
    globfree(&found);
    g_array_sort(siblings, compare_age);
    return siblings;
}

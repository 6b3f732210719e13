#include "collector/follow/follow_siblings.h"

#include "collector/follow/follow_file.h"

#include <stdlib.h>

static void sibling_clear(void *element)
{
    g_free(((struct sibling *)element)->path);
}

/* Rotation numbers count down to the newest. */
static int compare_age(const void *left_element, const void *right_element)
{
    const struct sibling *left = left_element;
    const struct sibling *right = right_element;
    const int64_t left_time = nanoseconds_of(left->status.st_mtim);
    const int64_t right_time = nanoseconds_of(right->status.st_mtim);
    if (left_time != right_time)
        return left_time < right_time ? -1 : 1;
    return strverscmp(right->path, left->path);
}

static GRegex *rotated_names(const char *stem, const char *extension)
{
    g_autofree char *quoted_stem = g_regex_escape_string(stem, -1);
    g_autofree char *quoted_extension = g_regex_escape_string(extension, -1);
    g_autofree char *pattern = g_strdup_printf(
        "^%s(%s[._-]\\d[\\d._:TZ-]*|[._-]\\d{4}-?\\d\\d-?\\d\\d[\\d._:TZ-]*%s)(\\.gz|\\.zst)?$",
        quoted_stem, quoted_extension, quoted_extension);
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

GArray *siblings_list(const char *path)
{
    /* If the path is a symbolic link, rotation happens in its target's directory. */
    g_autofree char *target = realpath(path, NULL);
    g_autofree char *directory = g_path_get_dirname(target ? target : path);
    g_autofree char *base = g_path_get_basename(target ? target : path);
    const char *dot = strrchr(base + 1, '.');
    g_autofree char *stem = dot ? g_strndup(base, (size_t)(dot - base)) : g_strdup(base);
    g_autoptr(GRegex) rotated = rotated_names(stem, dot ? dot : "");

    GArray *siblings = g_array_new(FALSE, FALSE, sizeof(struct sibling));
    g_array_set_clear_func(siblings, sibling_clear);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        struct sibling sibling = {
            .path = g_build_filename(directory, name, NULL),
            .rotated = rotated && g_regex_match(rotated, name, 0, NULL),
            .compressed = g_str_has_suffix(name, ".gz") || g_str_has_suffix(name, ".zst"),
        };
        sibling.related = sibling.rotated || g_str_has_prefix(name, base);
        if (lstat(sibling.path, &sibling.status) == 0 && S_ISREG(sibling.status.st_mode))
            g_array_append_val(siblings, sibling);
        else
            sibling_clear(&sibling);
    }
    g_array_sort(siblings, compare_age);
    return siblings;
}

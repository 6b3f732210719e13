#include "collector/follow/follow_links.h"

#include "collector/follow/follow_content.h"
#include "collector/follow/follow_siblings.h"

#include <glob.h>
#include <stdlib.h>

enum {
    LINKS_MAX = 40 /* as in Linux */
};

void links_add_names(GPtrArray *names, const char *path)
{
    g_autofree char *next = g_strdup(path);
    for (int i = 0; next && i < LINKS_MAX; i++) {
        g_autofree char *given = g_path_get_dirname(next);
        g_autofree char *resolved = realpath(given, NULL);
        const char *folder = resolved ? resolved : given;
        g_autofree char *base = g_path_get_basename(next);
        char *name = g_build_filename(folder, base, NULL);
        g_ptr_array_add(names, name);

        g_autofree char *link = g_file_read_link(name, NULL);
        g_free(next);
        next = link && !g_path_is_absolute(link) ? g_build_filename(folder, link, NULL)
                                                 : g_steal_pointer(&link);
    }
}

bool path_cut_to_folder(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash && *path;
}

/* Some file systems keep only whole seconds. */
static bool may_be_since(int64_t time, int64_t since)
{
    const int64_t second = 1000000000;
    return time % second == 0 ? time + second > since : time >= since;
}

bool links_made_since(const char *path, int64_t since)
{
    g_autofree char *name = g_strdup(path);
    do {
        struct file_status link;
        if (link_status_of(name, &link) && link.is_link && may_be_since(link.changed, since))
            return true;
    } while (path_cut_to_folder(name));
    return false;
}

/* Appends a glob for one segment of a path: the words that both names start with, and a star. */
static void append_segment(GString *pattern, const char *left, const char *right)
{
    size_t shared = 0;
    while (left[shared] && left[shared] == right[shared])
        shared++;
    const bool are_equal = left[shared] == right[shared];
    while (!are_equal && shared > 0 && g_ascii_isalnum(left[shared - 1]))
        shared--;
    g_string_append_c(pattern, '/');
    for (size_t i = 0; i < shared; i++)
        g_string_append_printf(pattern, "\\%c", left[i]);
    if (!are_equal)
        g_string_append_c(pattern, '*');
}

/* A glob for the paths that are like `path` wherever that is like `other`. */
static char *glob_like(const char *path, const char *other)
{
    g_auto(GStrv) segments = g_strsplit(path + 1, "/", -1);
    g_auto(GStrv) others = g_strsplit(other + 1, "/", -1);
    const guint count = g_strv_length(segments);
    const guint other_count = g_strv_length(others);
    GString *pattern = g_string_new(NULL);
    for (guint i = 0; i + 1 < count; i++)
        append_segment(pattern, segments[i], count == other_count ? others[i] : segments[i]);
    append_segment(pattern, segments[count - 1], others[other_count - 1]);
    return g_string_free(g_string_append_c(pattern, '*'), FALSE); /* it may be compressed */
}

static bool has_extension_of(const char *name, const char *model)
{
    const char *extension = strrchr(strrchr(model, '/'), '.');
    return !extension || g_str_has_suffix(name, extension);
}

/* strverscmp() takes a leading zero for a fraction, which would put "09" after "1". */
static bool is_before(const char *left, const char *right)
{
    return (strlen(left) == strlen(right) ? strcmp(left, right) : strverscmp(left, right)) < 0;
}

void links_find_passed(const char *from, const char *to, GPtrArray *between, GPtrArray *possible)
{
    g_autofree char *like_from = glob_like(from, to);
    g_autofree char *like_to = glob_like(to, from);
    glob_t found = { 0 };
    glob(like_from, 0, NULL, &found);
    if (strcmp(like_from, like_to) != 0)
        glob(like_to, GLOB_APPEND, NULL, &found);

    const bool is_series = names_are_of_one_series(from, to) && is_before(from, to);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *name = name_without_compression(found.gl_pathv[i]);
        if (is_series && names_are_of_one_series(name, to) && is_before(from, name) &&
            is_before(name, to))
            g_ptr_array_add(between, g_steal_pointer(&name));
        else if (!is_series && (has_extension_of(name, from) || has_extension_of(name, to)))
            g_ptr_array_add(possible, g_strdup(found.gl_pathv[i]));
    }
    globfree(&found);
}

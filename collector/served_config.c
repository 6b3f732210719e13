#include "collector/served_config.h"

#include <errno.h>
#include <unistd.h>

#define NOTE_FILE "config-path"

static char *read_note(const char *log_folder)
{
    g_autofree char *note = g_build_filename(log_folder, NOTE_FILE, NULL);
    char *path = NULL;
    return g_file_get_contents(note, &path, NULL, NULL) ? path : NULL;
}

bool served_config_note(const char *log_folder, const char *config_path, GError **error)
{
    g_autofree char *note = g_build_filename(log_folder, NOTE_FILE, NULL);
    g_autofree char *path = config_path ? g_canonicalize_filename(config_path, NULL) : NULL;
    /* A descriptor would mean something else to another process. */
    if (!path || g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/dev/std") ||
        g_str_has_prefix(path, "/proc/"))
        return unlink(note) == 0 || errno == ENOENT || fail_errno(error, "cannot delete %s", note);
    g_autofree char *noted = read_note(log_folder);
    return g_strcmp0(noted, path) == 0 ||
           g_file_set_contents_full(note, path, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

char *served_config_path(const char *log_folder)
{
    g_autofree char *noted = read_note(log_folder);
    return noted && (access(noted, F_OK) == 0 || errno != ENOENT) ? g_steal_pointer(&noted) : NULL;
}

struct config *served_config_load(const char *given, const char *log_folder, GError **error)
{
    g_autofree char *noted = given ? NULL : served_config_path(log_folder);
    return config_load(noted ? noted : given, log_folder, error);
}

#include "enforce/remote/state_folder.h"

#include <errno.h>
#include <glib/gstdio.h>

#define LOCK_FILE "state.lock"
#define SWEPT_FILE "swept"

static const GTimeSpan lock_wait = 2 * G_TIME_SPAN_SECOND;

static char *path_beside(const char *folder, const char *name)
{
    g_autofree char *above = g_path_get_dirname(folder);
    return g_build_filename(above, name, NULL);
}

char *state_folder_of_tasks(const char *folder)
{
    return path_beside(folder, TASKS_FOLDER);
}

struct file_lock *state_folder_lock(const char *folder, GError **error)
{
    g_autofree char *path = path_beside(folder, LOCK_FILE);
    return file_lock_take_within(path, lock_wait, error);
}

json_t *state_file_read(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    size_t size = 0;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, &size, &error))
        return g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT) ? NULL : json_null();
    g_autoptr(json_t) content = json_loadb(text, size, 0, NULL);
    return json_is_object(content) ? g_steal_pointer(&content) : json_null();
}

bool state_file_write(const char *folder, const char *name, const json_t *content, bool is_durable,
                      GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = json_dumps(content, JSON_COMPACT);
    if (is_durable)
        return file_replace(path, text, strlen(text), error);
    /* GLib's atomic write always syncs. */
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    return g_file_set_contents_full(draft, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
           (g_rename(draft, path) == 0 || fail_errno(error, "cannot replace %s", path));
}

void state_file_note_use(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    (void)g_utime(path, NULL);
}

/* G_MAXINT64 if the file is missing. */
static GTimeSpan age_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? g_get_real_time() - status.st_mtime * G_TIME_SPAN_SECOND
                                    : G_MAXINT64;
}

void state_folder_sweep(const char *folder)
{
    g_autofree char *marker = g_build_filename(folder, SWEPT_FILE, NULL);
    if (ABS(age_of(marker)) < G_TIME_SPAN_DAY)
        return;
    g_autoptr(FileLock) lock = state_folder_lock(folder, NULL);
    g_autoptr(GDir) files = lock ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; files && (name = g_dir_read_name(files)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (age_of(path) > STATE_LIFETIME)
            (void)g_unlink(path);
    }
    g_file_set_contents_full(marker, "\n", 1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

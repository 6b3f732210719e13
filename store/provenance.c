#include "store/provenance.h"

#include "store/db/folder.h"
#include "store/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A note is `count` words, of which the last is a path. NULL if it is absent or malformed. */
static GStrv read_note(const char *folder, const char *name, guint count)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    g_auto(GStrv) words = g_strsplit(text, " ", (int)count);
    return g_strv_length(words) == count && *words[count - 1] == '/' ? g_steal_pointer(&words)
                                                                     : NULL;
}

static bool write_note(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return file_replace(path, text, strlen(text), error);
}

/* With the time of creation, since inode numbers are reused. A device's number can change at boot.
 */
static char *identify(const char *folder)
{
    struct statx facts = { 0 };
    if (statx(AT_FDCWD, folder, 0, STATX_INO | STATX_BTIME, &facts) != 0)
        return NULL;
    return g_strdup_printf("%" PRIu64 ":%" PRId64 ".%09" PRIu32, (uint64_t)facts.stx_ino,
                           (int64_t)facts.stx_btime.tv_sec, facts.stx_btime.tv_nsec);
}

struct backup_source backup_source_read(const char *backup)
{
    g_auto(GStrv) words = read_note(backup, SOURCE_FILE, 3);
    if (!words)
        return (struct backup_source){ 0 };
    return (struct backup_source){ g_strdup(words[2]), g_strdup(words[1]),
                                   (uid_t)g_ascii_strtoull(words[0], NULL, 10) };
}

bool backup_source_write(const char *backup, const char *source, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(source, NULL);
    g_autofree char *identity = identify(folder);
    struct stat facts;
    if (!identity || stat(folder, &facts) != 0)
        return fail_errno(error, "%s", folder);
    g_autofree char *text =
        g_strdup_printf("%lu %s %s", (unsigned long)facts.st_uid, identity, folder);
    return write_note(backup, SOURCE_FILE, text, error);
}

void backup_source_clear(struct backup_source *source)
{
    g_free(source->path);
    g_free(source->identity);
}

bool backup_source_is(const struct backup_source *source, const char *folder)
{
    g_autofree char *identity = identify(folder);
    return identity && g_strcmp0(identity, source->identity) == 0;
}

char *backup_original(const char *backup)
{
    g_auto(BackupSource) source = backup_source_read(backup);
    if (!source.path || !store_exists(source.path))
        return NULL;
    g_autofree char *original = realpath(source.path, NULL);
    g_autofree char *here = realpath(backup, NULL);
    return g_strcmp0(original, here) != 0 ? g_steal_pointer(&source.path) : NULL;
}

struct restore_note restore_note_read(const char *folder)
{
    g_auto(GStrv) words = read_note(folder, RESTORED_FILE, 2);
    if (!words)
        return (struct restore_note){ 0 };
    return (struct restore_note){ g_ascii_strtoull(words[0], NULL, 10), g_strdup(words[1]) };
}

bool restore_note_write(const char *copy, const char *destination, GError **error)
{
    g_auto(RestoreNote) inherited = restore_note_read(copy);
    g_autofree char *folder = g_canonicalize_filename(destination, NULL);
    g_autofree char *text = g_strdup_printf("%" PRIu64 " %s", inherited.generation + 1, folder);
    return write_note(copy, RESTORED_FILE, text, error);
}

void restore_note_clear(struct restore_note *note)
{
    g_free(note->path);
}

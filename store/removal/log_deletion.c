#include "store/removal/log_deletion.h"

#include "store/db/folder.h"

#include <fcntl.h>
#include <unistd.h>

/* LMDB locks a part of this file for as long as the database is open. */
static bool is_open(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, DATABASE_FILE "-lock", NULL);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct flock lock = { .l_type = F_WRLCK };
    const bool is_free = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    close(fd);
    return !is_free;
}

static bool delete_matching(const char *folder, const char *pattern)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    bool deleted = listing != NULL;
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_pattern_match_simple(pattern, name) && unlink(path) != 0)
            deleted = false;
    }
    return deleted;
}

bool log_delete_if_unused(const char *folder, uint64_t size)
{
    /* In this order, what a crash leaves is either a log or holds no record. */
    static const char *const patterns[] = {
        "catalog.sqlite*", DATABASE_FILE "?*", RESERVE_FILE,
        CHECKPOINT_FILE,   DATABASE_FILE,      SIGNING_KEY_FILE "*",
    };
    /* No process can open the database meanwhile. */
    g_autoptr(FileLock) lock = folder_lock(folder, NULL);
    struct checkpoint latest;
    if (!lock || is_open(folder) || folder_is_in_use(folder) ||
        (folder_read_checkpoint(folder, &latest) && latest.size > size))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (!delete_matching(folder, patterns[i]))
            break;
    return !folder_has(folder, DATABASE_FILE);
}

#include "collector/follow/follow_clock.h"

#include <glib.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
    TICK_NANOSECONDS = 10000000, /* by which a local file's times may lag */
    ZFS_MAGIC = 0x2fc12fc1,
};

static bool is_local(const struct statfs *system)
{
    static const uint32_t types[] = { EXT4_SUPER_MAGIC,     XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                      F2FS_SUPER_MAGIC,     ZFS_MAGIC,       TMPFS_MAGIC,
                                      OVERLAYFS_SUPER_MAGIC };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if ((uint32_t)system->f_type == types[i])
            return true;
    }
    return false;
}

/* Cuts `name` to its folder. False at the top. */
static bool go_to_folder(char *name)
{
    char *slash = strrchr(name, '/');
    if (slash)
        *slash = '\0';
    return slash && *name;
}

/* The latest change to the path or one of its folders, counting only those on that device. */
static int64_t latest_change(const char *path, dev_t device)
{
    g_autofree char *name = g_strdup(path);
    int64_t latest = 0;
    do {
        struct stat status;
        if (lstat(name, &status) == 0 && status.st_dev == device)
            latest = MAX(latest, status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec);
    } while (go_to_folder(name));
    return latest;
}

int64_t file_clock_read(const char *path)
{
    const int64_t own = g_get_real_time() * 1000 - TICK_NANOSECONDS;
    g_autofree char *existing = g_strdup(path);
    struct statfs system;
    while (statfs(existing, &system) != 0) {
        if (!go_to_folder(existing))
            return own;
    }
    struct stat status;
    if (is_local(&system) || stat(existing, &status) != 0)
        return own;

    /* A server's clock cannot be read, but it has passed every time that it gave out. */
    g_autofree char *resolved = realpath(existing, NULL);
    const int64_t latest = MAX(latest_change(existing, status.st_dev),
                               resolved ? latest_change(resolved, status.st_dev) : 0);
    return MIN(own, latest + 1);
}

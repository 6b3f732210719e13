#include "collector/follow/follow_clock.h"

#include "collector/follow/follow_content.h"
#include "collector/follow/follow_links.h"

#include <linux/magic.h>
#include <stdlib.h>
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

/* The latest change to the path or one of its folders, counting only those on that device. */
static int64_t latest_change(const char *path, uint64_t device)
{
    g_autofree char *name = g_strdup(path);
    int64_t latest = 0;
    do {
        struct file_status status;
        if (link_status_of(name, &status) && status.device == device)
            latest = MAX(latest, status.changed);
    } while (path_cut_to_folder(name));
    return latest;
}

int64_t file_clock_read(const char *path)
{
    const int64_t own = g_get_real_time() * 1000 - TICK_NANOSECONDS;
    g_autofree char *existing = g_strdup(path);
    struct statfs system;
    while (statfs(existing, &system) != 0) {
        if (!path_cut_to_folder(existing))
            return own;
    }
    struct file_status status;
    if (is_local(&system) || !file_status_of(existing, &status))
        return own;

    /* A server's clock cannot be read, but it has passed every time that it gave out. */
    g_autofree char *resolved = realpath(existing, NULL);
    const int64_t on_path = latest_change(existing, status.device);
    const int64_t at_target =
        resolved && strcmp(resolved, existing) != 0 ? latest_change(resolved, status.device) : 0;
    const int64_t latest = MAX(on_path, at_target);
    return MIN(own, latest + 1);
}

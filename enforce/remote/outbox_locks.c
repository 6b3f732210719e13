#include "enforce/remote/outbox_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int lock_byte(const char *outbox_folder, off_t byte, GTimeSpan wait)
{
    g_autofree char *path = g_build_filename(outbox_folder, SENDER_LOCK_FILE, NULL);
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    const struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
    const int64_t limit = g_get_monotonic_time() + wait;
    while (fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) != 0) {
        if (errno != EAGAIN || g_get_monotonic_time() >= limit) {
            close(fd);
            return -1;
        }
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return fd;
}

int outbox_lock_erasure(const char *outbox_folder, GTimeSpan wait)
{
    return lock_byte(outbox_folder, 0, wait);
}

int outbox_lock_requests(const char *outbox_folder, enum component component, GTimeSpan wait)
{
    return lock_byte(outbox_folder, component, wait);
}

int outbox_lock_sender(const char *outbox_folder, uint32_t number)
{
    return lock_byte(outbox_folder, COMPONENT_COUNT + (off_t)(number >> 2), 0);
}

void outbox_unlock(int lock)
{
    if (lock >= 0)
        close(lock);
}

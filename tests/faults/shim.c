/* An LD_PRELOAD library that breaks the calls which change files, in LMDB and SQLite too.
 *
 *     FAULT_FOLDER  only calls on this folder and its files count
 *     FAULT_AT      which of them to break, from 1
 *     FAULT         kill, EIO or ENOSPC; with a + after an error, every later call fails too
 *     FAULT_TRACE   a file that gets a line for each call that counted
 *     FAULT_CLOCK   seconds to add to the time of day
 *     FAULT_NFS     if set, every file system claims to be NFS */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

static long number_in(const char *variable)
{
    const char *digits = getenv(variable);
    return digits ? strtol(digits, NULL, 10) : 0;
}

static void trace(const char *call, const char *path)
{
    const char *name = getenv("FAULT_TRACE");
    const int fd = name ? open(name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%s %s\n", call, path);
    close(fd);
}

/* Sets errno if the call is to fail. */
static bool breaks_path(const char *call, const char *path)
{
    static _Atomic long calls;
    const char *folder = getenv("FAULT_FOLDER");
    if (!folder || strncmp(path, folder, strlen(folder)) != 0)
        return false;
    trace(call, path);
    const long number = ++calls;
    const long chosen = number_in("FAULT_AT");
    const char *fault = getenv("FAULT");
    if (!fault || number < chosen || (number > chosen && !strchr(fault, '+')))
        return false;
    if (strcmp(fault, "kill") == 0)
        kill(getpid(), SIGKILL);
    errno = strstr(fault, "ENOSPC") ? ENOSPC : EIO;
    return true;
}

static bool breaks(const char *call, int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && breaks_path(call, path);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

ssize_t write(int fd, const void *bytes, size_t size)
{
    return breaks(__func__, fd) ? -1 : syscall(SYS_write, fd, bytes, size);
}

ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    return breaks(__func__, fd) ? -1 : syscall(SYS_writev, fd, pieces, count);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return breaks(__func__, fd) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return pwrite(fd, bytes, size, offset);
}

int fsync(int fd)
{
    return breaks(__func__, fd) ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return breaks(__func__, fd) ? -1 : (int)syscall(SYS_fdatasync, fd);
}

int rename(const char *from, const char *to)
{
    return breaks_path(__func__, to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *path)
{
    return breaks_path(__func__, path) ? -1 : unlinkat(AT_FDCWD, path, 0);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && clock == CLOCK_REALTIME)
        now->tv_sec += number_in("FAULT_CLOCK");
    return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    const int result = (int)syscall(SYS_gettimeofday, now, zone);
    now->tv_sec += number_in("FAULT_CLOCK");
    return result;
}

int statfs(const char *path, struct statfs *system)
{
    const int result = (int)syscall(SYS_statfs, path, system);
    if (result == 0 && getenv("FAULT_NFS"))
        system->f_type = NFS_SUPER_MAGIC;
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

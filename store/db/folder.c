#include "store/db/folder.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/random.h"
#include "store/db/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    RESERVE_BYTES = 768 << 10
};

struct file_lock {
    int fd;
};

static struct file_lock *lock_path(const char *path, int flags, int how, GError **error)
{
    const int fd = open(path, flags | O_CLOEXEC, 0600);
    int result = fd;
    while (fd >= 0 && (result = flock(fd, how)) != 0 && errno == EINTR)
        continue;
    if (result < 0) {
        fail_errno(error, "%s", path);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct file_lock *lock = g_new(struct file_lock, 1);
    lock->fd = fd;
    return lock;
}

struct file_lock *file_lock_take(const char *path, int flags, GError **error)
{
    const int how = (flags & O_ACCMODE) == O_RDONLY ? LOCK_SH : LOCK_EX;
    return lock_path(path, flags, how | (flags & O_NONBLOCK ? LOCK_NB : 0), error);
}

struct file_lock *folder_lock(const char *folder, GError **error)
{
    return lock_path(folder, O_RDONLY | O_DIRECTORY, LOCK_EX, error);
}

void file_lock_release(struct file_lock *lock)
{
    if (lock)
        close(lock->fd);
    g_free(lock);
}

void folder_keep_reserve(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, RESERVE_FILE, NULL);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (posix_fallocate(fd, 0, RESERVE_BYTES) != 0)
        unlink(path);
    close(fd);
}

void folder_release_reserve(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, RESERVE_FILE, NULL);
    unlink(path);
}

bool folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

static bool sync_directory(const char *path, GError **error)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) /* a parent that we may pass through but not read is not one that we changed */
        return errno == EACCES || fail_errno(error, "%s", path);
    const bool synced = fsync(fd) == 0 || fail_errno(error, "%s", path);
    close(fd);
    return synced;
}

bool folder_sync(const char *folder, GError **error)
{
    g_autofree char *parent = g_build_filename(folder, "..", NULL);
    return sync_directory(folder, error) && sync_directory(parent, error);
}

bool key_file_read(const char *path, uint8_t key[KEY_FILE_BYTES], GError **error)
{
    g_autofree char *digits = file_read_text(path, ERROR_FAILED, error);
    if (!digits)
        return false;
    size_t size = 0;
    if (!OPENSSL_hexstr2buf_ex(key, KEY_FILE_BYTES, &size, g_strstrip(digits), '\0') ||
        size != KEY_FILE_BYTES)
        return fail(error, ERROR_FAILED, "%s is not a key: expected %d hexadecimal digits", path,
                    2 * KEY_FILE_BYTES);
    return true;
}

bool key_file_ensure(const char *path, GError **error)
{
    if (access(path, F_OK) == 0)
        return true;
    uint8_t key[KEY_FILE_BYTES];
    random_fill(key, sizeof key);
    g_autoptr(GString) line = g_string_new(NULL);
    put_hex(line, key, sizeof key);
    put_u8(line, '\n');
    return g_file_set_contents_full(path, line->str, (gssize)line->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, error);
}

static bool read_checkpoint(const struct file_lock *file, struct checkpoint *checkpoint,
                            ssize_t *length)
{
    char note[NOTE_BYTES] = "";
    *length = pread(file->fd, note, sizeof note - 1, 0);
    return *length > 0 && checkpoint_parse(note, checkpoint, NULL);
}

bool folder_read_checkpoint(const char *folder, struct checkpoint *checkpoint)
{
    g_autofree char *path = g_build_filename(folder, CHECKPOINT_FILE, NULL);
    g_autoptr(FileLock) file = file_lock_take(path, O_RDONLY, NULL);
    ssize_t length = 0;
    return file && read_checkpoint(file, checkpoint, &length);
}

/* The note is written in place, so that it works on a full disk and costs a commit no further sync.
 * It fits one sector, and after a power loss an earlier note is still a true lower bound. */
bool folder_write_checkpoint(const char *folder, const char *note, uint64_t size)
{
    g_autofree char *path = g_build_filename(folder, CHECKPOINT_FILE, NULL);
    g_autoptr(FileLock) file = file_lock_take(path, O_RDWR | O_CREAT, NULL);
    if (!file)
        return false;
    struct checkpoint current;
    ssize_t old_length = 0;
    if (read_checkpoint(file, &current, &old_length) && current.size > size)
        return true;
    const ssize_t length = (ssize_t)strlen(note);
    return pwrite(file->fd, note, (size_t)length, 0) == length &&
           (length == old_length || (ftruncate(file->fd, length) == 0 && fsync(file->fd) == 0));
}

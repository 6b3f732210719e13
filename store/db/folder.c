#include "store/db/folder.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/random.h"
#include "store/db/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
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

struct file_lock *file_lock_take_within(const char *path, GTimeSpan wait, GError **error)
{
    const int flags = O_RDWR | O_CREAT | O_NONBLOCK;
    const int64_t limit = g_get_monotonic_time() + wait;
    struct file_lock *lock = NULL;
    while (!(lock = file_lock_take(path, flags, NULL)) && errno == EWOULDBLOCK &&
           g_get_monotonic_time() < limit)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    return lock ? lock : file_lock_take(path, flags, error);
}

bool file_is_unchanged(const struct stat *left, const struct stat *right)
{
    return left->st_ino == right->st_ino && left->st_size == right->st_size &&
           left->st_ctim.tv_sec == right->st_ctim.tv_sec &&
           left->st_ctim.tv_nsec == right->st_ctim.tv_nsec;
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

/* A shared lock on one byte of the folder, and on one of its parent that stands for its name. */
struct folder_use {
    int inside, above;
};

static int open_and_lock(const char *path, int command, struct flock *lock)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fcntl(fd, command, lock) != 0)
        lock->l_type = F_UNLCK;
    return fd;
}

static struct folder_use *lock_use(const char *folder, int command, short type, bool *locked)
{
    g_autofree char *path = g_canonicalize_filename(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    struct flock inside = { .l_type = type, .l_len = 1 };
    struct flock above = inside;
    above.l_start = 1 + (off_t)(g_str_hash(strrchr(path, '/')) >> 2);
    const struct folder_use use = { open_and_lock(path, command, &inside),
                                    open_and_lock(parent, command, &above) };
    *locked = inside.l_type != F_UNLCK || above.l_type != F_UNLCK;
    return g_memdup2(&use, sizeof use);
}

struct folder_use *folder_use_begin(const char *folder)
{
    bool locked = false;
    return lock_use(folder, F_OFD_SETLK, F_RDLCK, &locked);
}

void folder_use_end(struct folder_use *use)
{
    if (use && use->inside >= 0)
        close(use->inside);
    if (use && use->above >= 0)
        close(use->above);
    g_free(use);
}

bool folder_is_in_use(const char *folder)
{
    bool locked = false;
    folder_use_end(lock_use(folder, F_OFD_GETLK, F_WRLCK, &locked));
    return locked;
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

bool file_take_owner(const char *path, const char *model, GError **error)
{
    struct stat has, wanted;
    if (lstat(path, &has) != 0 || stat(model, &wanted) != 0)
        return fail_errno(error, "%s", path);
    const bool group_matters = has.st_gid != wanted.st_gid && (wanted.st_mode & S_IRWXG) != 0;
    return (has.st_uid == wanted.st_uid && !group_matters) ||
           lchown(path, wanted.st_uid, wanted.st_gid) == 0 ||
           fail_errno(error, "cannot change the owner of %s", path);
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

static bool write_and_sync(int fd, const char *content, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t wrote = write(fd, content + done, size - done);
        if (wrote < 0)
            return false;
        done += (size_t)wrote;
    }
    return fsync(fd) == 0;
}

bool file_replace(const char *path, const char *content, size_t size, GError **error)
{
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    const int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot write %s", path);
    const bool replaced = (write_and_sync(fd, content, size) && rename(temporary, path) == 0) ||
                          fail_errno(error, "cannot write %s", path);
    close(fd);
    if (!replaced)
        unlink(temporary);
    g_autofree char *folder = g_path_get_dirname(path);
    return replaced && sync_directory(folder, error);
}

bool key_file_read(const char *path, uint8_t key[KEY_FILE_BYTES], GError **error)
{
    g_autofree char *digits = file_read_text(path, ERROR_DAMAGED, error);
    if (!digits)
        return false;
    size_t size = 0;
    if (!OPENSSL_hexstr2buf_ex(key, KEY_FILE_BYTES, &size, g_strstrip(digits), '\0') ||
        size != KEY_FILE_BYTES)
        return fail(error, ERROR_DAMAGED, "%s is not a key: expected %d hexadecimal digits", path,
                    2 * KEY_FILE_BYTES);
    return true;
}

bool key_file_write(const char *path, const uint8_t key[KEY_FILE_BYTES], GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    put_hex(line, key, KEY_FILE_BYTES);
    put_u8(line, '\n');
    return file_replace(path, line->str, line->len, error);
}

bool key_file_create(const char *path, GError **error)
{
    uint8_t key[KEY_FILE_BYTES];
    random_fill(key, sizeof key);
    return key_file_write(path, key, error);
}

bool key_file_ensure(const char *path, GError **error)
{
    return access(path, F_OK) == 0 || key_file_create(path, error);
}

static bool read_checkpoint(const struct file_lock *file, struct checkpoint *checkpoint,
                            ssize_t *length)
{
    char note[NOTE_BYTES] = "";
    *length = pread(file->fd, note, sizeof note - 1, 0);
    return *length > 0 && checkpoint_parse(note, checkpoint, NULL);
}

GString *folder_read_note(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, CHECKPOINT_FILE, NULL);
    g_autoptr(FileLock) file = file_lock_take(path, O_RDONLY, NULL);
    char note[NOTE_BYTES];
    const ssize_t length = file ? pread(file->fd, note, sizeof note, 0) : 0;
    return length > 0 ? g_string_new_len(note, length) : NULL;
}

bool folder_read_checkpoint(const char *folder, struct checkpoint *checkpoint)
{
    g_autoptr(GString) note = folder_read_note(folder);
    return note && checkpoint_parse(note->str, checkpoint, NULL);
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

#include "collector/follow/follow_content.h"

#include "net/compression.h"
#include "store/db/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    FINGERPRINT_BYTES = 1024, /* from each end */
    KEPT_BYTES = FOLLOW_READ_BYTES + 2 * FINGERPRINT_BYTES,
    COMPRESSED_READ_BYTES = 1024, /* zstd can make 32 MiB of them */
};

struct content {
    int fd;
    uint64_t seed;
    bool is_compressed;

    /* The rest is for compressed content. */
    struct inflater *inflater; /* NULL until the first read */
    uint64_t consumed;         /* of the file */
    bool is_corrupt, is_cut_short;
    uint8_t head[FINGERPRINT_BYTES];
    GString *window; /* the latest output */
    uint64_t window_start;
};

static int64_t nanoseconds_of(struct statx_timestamp time)
{
    const int64_t billion = 1000000000;
    return CLAMP(time.tv_sec, INT64_MIN / billion + 1, INT64_MAX / billion - 1) * billion +
           time.tv_nsec;
}

static bool read_status(int fd, const char *path, int flags, struct file_status *status)
{
    struct statx found;
    if (statx(fd, path, flags, STATX_BASIC_STATS | STATX_BTIME, &found) != 0)
        return false;
    *status = (struct file_status){
        .device = makedev(found.stx_dev_major, found.stx_dev_minor),
        .inode = found.stx_ino,
        .size = found.stx_size,
        .modified = nanoseconds_of(found.stx_mtime),
        .changed = nanoseconds_of(found.stx_ctime),
        .created = found.stx_mask & STATX_BTIME ? nanoseconds_of(found.stx_btime) : 0,
        .is_regular = S_ISREG(found.stx_mode),
        .is_link = S_ISLNK(found.stx_mode),
        .is_unlinked = found.stx_nlink == 0,
    };
    return true;
}

bool file_status_of(const char *path, struct file_status *status)
{
    return read_status(AT_FDCWD, path, 0, status);
}

bool link_status_of(const char *path, struct file_status *status)
{
    return read_status(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, status);
}

struct file_status content_status(const struct content *content)
{
    struct file_status status = { 0 };
    read_status(content->fd, "", AT_EMPTY_PATH, &status);
    return status;
}

char *content_name(const struct content *content)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", content->fd);
    char *name = g_file_read_link(link, NULL);
    if (name && g_str_has_suffix(name, " (deleted)"))
        *strrchr(name, ' ') = '\0';
    return name;
}

struct content *content_open(const char *path, uint64_t seed)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct content *content = g_new(struct content, 1);
    *content = (struct content){ .fd = fd, .seed = seed };
    if (content_status(content).is_regular)
        return content;
    content_free(content);
    errno = EINVAL;
    return NULL;
}

void content_rewind(struct content *content)
{
    inflater_free(content->inflater);
    if (content->window)
        g_string_free(content->window, TRUE);
    *content = (struct content){ .fd = content->fd,
                                 .seed = content->seed,
                                 .is_compressed = content->is_compressed };
}

void content_free(struct content *content)
{
    if (!content)
        return;
    content_rewind(content);
    close(content->fd);
    g_free(content);
}

void content_decompress(struct content *content)
{
    content->is_compressed = true;
}

bool content_is_compressed(const struct content *content)
{
    return content->is_compressed;
}

bool content_is_damaged(const struct content *content)
{
    return content->is_corrupt || content->is_cut_short;
}

static uint64_t window_end(const struct content *content)
{
    return content->window_start + (content->window ? content->window->len : 0);
}

static bool take_output(struct bytes piece, void *context, GError **error G_GNUC_UNUSED)
{
    struct content *content = context;
    const uint64_t at = window_end(content);
    if (at < FINGERPRINT_BYTES)
        memcpy(content->head + at, piece.at, MIN(piece.size, FINGERPRINT_BYTES - at));
    put_bytes(content->window, piece.at, piece.size);
    return true;
}

/* Decompresses until the window reaches `end` or the data runs out. */
static bool fill_window(struct content *content, uint64_t start, uint64_t end)
{
    if (!content->inflater) {
        content->inflater = inflater_new(take_output, content);
        content->window = g_string_new(NULL);
    }
    while (window_end(content) < end && !content->is_corrupt) {
        const uint64_t before_start = MIN(start, window_end(content)) - content->window_start;
        if (before_start > 4 * (uint64_t)KEPT_BYTES) {
            g_string_erase(content->window, 0, (gssize)(before_start - KEPT_BYTES));
            content->window_start += before_start - KEPT_BYTES;
        }
        uint8_t input[COMPRESSED_READ_BYTES];
        const ssize_t size = pread(content->fd, input, sizeof input, (off_t)content->consumed);
        content->is_cut_short = size == 0 && !inflater_finish(content->inflater, NULL);
        if (size <= 0)
            return size == 0;
        content->consumed += (uint64_t)size;
        content->is_corrupt =
            !inflater_push(content->inflater, (struct bytes){ input, (size_t)size }, NULL);
    }
    return true;
}

ssize_t content_read(struct content *content, uint8_t *out, size_t size, uint64_t offset)
{
    if (!content->is_compressed)
        return pread(content->fd, out, size, (off_t)offset);
    if (offset + size <= MIN(window_end(content), FINGERPRINT_BYTES)) {
        memcpy(out, content->head + offset, size);
        return (ssize_t)size;
    }
    if (offset < content->window_start)
        content_rewind(content);
    if (!fill_window(content, offset, offset + size))
        return -1;
    if (offset >= window_end(content))
        return 0;
    size = MIN(size, window_end(content) - offset);
    memcpy(out, content->window->str + (offset - content->window_start), size);
    return (ssize_t)size;
}

bool content_extent(struct content *content, uint64_t size, struct extent *extent)
{
    uint8_t ends[2 * FINGERPRINT_BYTES];
    const size_t each = MIN(size, FINGERPRINT_BYTES);
    if (content_read(content, ends, each, 0) != (ssize_t)each ||
        content_read(content, ends + each, each, size - each) != (ssize_t)each)
        return false;
    *extent = (struct extent){
        size, size == 0 ? 0 : checksum((struct bytes){ ends, 2 * each }, content->seed)
    };
    return true;
}

bool content_whole_extent(struct content *content, struct extent *extent)
{
    if (!content->is_compressed)
        return content_extent(content, content_status(content).size, extent);
    return fill_window(content, UINT64_MAX, UINT64_MAX) &&
           content_extent(content, window_end(content), extent);
}

bool content_holds(struct content *content, struct extent extent)
{
    struct extent found;
    return content && content_extent(content, extent.size, &found) &&
           found.fingerprint == extent.fingerprint;
}

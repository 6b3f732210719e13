/* The file sink: rotated zstd files, with one frame per batch. An append can be cut short, so a
 * visible file is never appended to. A batch goes to a hidden staging copy, which is synced and
 * then swapped with the visible file. */
#include "base/duration.h"
#include "event/timestamp.h"
#include "exporters/ocsf.h"
#include "exporters/sinks/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
#include <zstd.h>

static const char STAGING[] = ".aalog-twin", SWAP[] = ".aalog-swap";

typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

struct files {
    char *path;
    const struct export_format *format;
    uint64_t size_max;
    GTimeSpan age_max;

    int directory; /* locked; -1 until the first delivery */
    char *name;    /* the file that is growing, or NULL */
    uint64_t size;
    int64_t started;
    GString *unstaged; /* the frames that the staging copy does not have yet */
};

static void finish_file(struct files *files)
{
    if (files->directory >= 0) {
        (void)unlinkat(files->directory, STAGING, 0);
        (void)unlinkat(files->directory, SWAP, 0);
    }
    g_clear_pointer(&files->name, g_free);
    g_string_truncate(files->unstaged, 0);
    files->size = 0;
}

static void release_directory(struct files *files)
{
    finish_file(files);
    if (files->directory >= 0)
        close(g_steal_fd(&files->directory));
}

static void close_files(void *sink)
{
    struct files *files = sink;
    release_directory(files);
    g_string_free(files->unstaged, TRUE);
    g_free(files->path);
    g_free(files);
}

static bool configure(struct files *files, const struct sink_settings *settings, GError **error)
{
    const char *host = g_uri_get_host(settings->url);
    files->path = g_uri_unescape_string(g_uri_get_path(settings->url), NULL);
    if ((host && *host) || !files->path || *files->path != '/')
        return fail(error, ERROR_USAGE, "a file sink needs an absolute path, as in file:///DIR");
    const char *size = sink_option(settings, "size", NULL);
    if (size && !g_ascii_string_to_unsigned(size, 10, 1, INT64_MAX, &files->size_max, NULL))
        return fail(error, ERROR_USAGE, "size must be a positive number of bytes");
    const char *age = sink_option(settings, "age", NULL);
    if (age && !duration_parse(age, &files->age_max))
        return fail(error, ERROR_USAGE, "age must be a length of time, such as 15m or 1d");
    files->format = export_format_find(sink_option(settings, "format", "ocsf"), error);
    return files->format != NULL;
}

static void *open_files(const struct sink_settings *settings, GError **error)
{
    struct files *files = g_new(struct files, 1);
    *files = (struct files){ .size_max = 64 << 20,
                             .age_max = G_TIME_SPAN_HOUR,
                             .directory = -1,
                             .unstaged = g_string_new(NULL) };
    if (!configure(files, settings, error))
        g_clear_pointer(&files, close_files);
    return files;
}

static void encode(void *sink, GString *out, const struct outgoing *record)
{
    const struct files *files = sink;
    files->format->append(out, record);
    put_u8(out, '\n');
}

/* A jsonl file holds only records, so that it equals an export. */
static void encode_checkpoint(void *sink, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    const struct files *files = sink;
    if (files->format->append != ocsf_append)
        return;
    ocsf_append_checkpoint(out, checkpoint);
    put_u8(out, '\n');
}

static bool takes_revisions(const void *sink)
{
    const struct files *files = sink;
    return files->format->attributes;
}

static bool sync_parents(const char *path)
{
    g_autofree char *at = g_canonicalize_filename(path, NULL);
    for (char *slash; (slash = strrchr(at, '/')); *slash = '\0') {
        slash[1] = '\0';
        g_auto(Descriptor) parent = open(at, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (parent >= 0 && fsync(parent) != 0 && errno != EINVAL && errno != EROFS)
            return false;
    }
    return true;
}

static bool lock_directory(struct files *files, GError **error)
{
    if (g_mkdir_with_parents(files->path, 0700) != 0 || !sync_parents(files->path))
        return fail_errno(error, "cannot create %s", files->path);
    g_auto(Descriptor) directory = open(files->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return fail_errno(error, "cannot open %s", files->path);
    if (flock(directory, LOCK_EX | LOCK_NB) != 0)
        return fail_errno(error, "cannot lock %s; each sink needs its own folder", files->path);
    files->directory = g_steal_fd(&directory);
    return true;
}

static void start_file(struct files *files)
{
    finish_file(files);
    char now[TIMESTAMP_SIZE];
    timestamp_format(g_get_real_time(), now);
    files->name = g_strdup_printf("%s.%s.zst", g_strdelimit(now, ":", '-'), files->format->name);
    files->started = g_get_monotonic_time();
}

static bool update_staging(const struct files *files)
{
    g_auto(Descriptor) staging = openat(
        files->directory, STAGING, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (staging < 0)
        return false;
    for (size_t done = 0; done < files->unstaged->len;) {
        const ssize_t wrote =
            write(staging, files->unstaged->str + done, files->unstaged->len - done);
        if (wrote < 0)
            return false;
        done += (size_t)wrote;
    }
    /* If somebody removed the staging copy, it has just been recreated without its earlier
     * frames. */
    if (lseek(staging, 0, SEEK_END) != (off_t)files->size) {
        errno = ESTALE;
        return false;
    }
    return fdatasync(staging) == 0;
}

static bool swap_files(const struct files *files, bool first)
{
    const int in = files->directory;
    if (first)
        return linkat(in, STAGING, in, files->name, 0) == 0 && unlinkat(in, STAGING, 0) == 0;
    return linkat(in, files->name, in, SWAP, 0) == 0 &&
           renameat(in, STAGING, in, files->name) == 0 && renameat(in, SWAP, in, STAGING) == 0;
}

static bool add_frame(struct files *files, const GString *lines, GError **error)
{
    const size_t bound = ZSTD_compressBound(lines->len);
    g_autofree char *frame = g_malloc(bound);
    const size_t size = ZSTD_compress(frame, bound, lines->str, lines->len, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        return fail(error, ERROR_FAILED, "cannot compress: %s", ZSTD_getErrorName(size));
    if (!files->name || files->size + size > files->size_max ||
        g_get_monotonic_time() - files->started >= files->age_max)
        start_file(files);
    put_bytes(files->unstaged, frame, size);
    files->size += size;
    if (!update_staging(files) || !swap_files(files, files->size == size) ||
        fsync(files->directory) != 0) {
        fail_errno(error, "cannot write %s/%s", files->path, files->name);
        release_directory(files);
        return false;
    }
    g_string_erase(files->unstaged, 0, (gssize)(files->unstaged->len - size));
    return true;
}

static bool deliver(void *sink, struct sink_item *items, size_t count,
                    G_GNUC_UNUSED struct attempt *attempt, GError **error)
{
    struct files *files = sink;
    if (files->directory < 0 && !lock_directory(files, error))
        return false;
    g_autoptr(GString) lines = sink_items_join(items, count);
    if (lines->len > 0 && !add_frame(files, lines, error))
        return false;
    sink_items_accept(items, count);
    return true;
}

const struct sink_type file_sink = {
    .schemes = { "file" },
    .options = { "format", "size", "age" },
    .open = open_files,
    .close = close_files,
    .encode = encode,
    .encode_checkpoint = encode_checkpoint,
    .takes_revisions = takes_revisions,
    .deliver = deliver,
};

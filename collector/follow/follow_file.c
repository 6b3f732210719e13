/*     0 ............. anchor ............. offset ............. size
 *                     a new intake         everything before
 *                     can start here       was passed on
 *
 * In JSON Lines the anchor is the start of the last line, or of the first piece of a line that a
 * container runtime has split. After a restart, the bytes from the anchor to the offset are
 * replayed without emitting events. */
#include "collector/follow/follow_file.h"

#include "base/json/json_nesting.h"
#include "base/text.h"
#include "net/compression.h"
#include "store/db/checksum.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    FINGERPRINT_BYTES = 1024, /* from each end */
    EXAMINE_BYTES = 16 << 10,
    SPARSE_MIN_BYTES = 4, /* UTF-16 starts with fewer NULs */
};

static const GTimeSpan archive_idle_time = 2 * G_TIME_SPAN_SECOND;

struct followed_file {
    struct followed_path *followed;
    int64_t key; /* in the state database */
    int fd;
    char *name;
    struct stat status; /* of a lost file, only st_ino */
    uint64_t anchor, anchor_lines;
    uint64_t offset, lines;
    uint64_t fingerprint;
    uint64_t complete_at; /* the offset at which a last line was last accepted as complete */

    /* The state of ends_in_whole_json(), which has scanned from the anchor to `examined`. */
    uint64_t examined;
    struct nesting nesting;
    enum {
        SHAPE_UNKNOWN,
        SHAPE_OBJECTS,
        SHAPE_OTHER
    } shape;

    struct file_ids *ids;
    struct intake *intake; /* NULL until it is needed */
    uint64_t intake_lines; /* the lines before the intake's first */
};

static struct followed_file *followed_file_open(struct followed_path *followed, int64_t key,
                                                bool continue_counts)
{
    struct followed_file *file = g_new(struct followed_file, 1);
    *file = (struct followed_file){
        .followed = followed,
        .key = key,
        .fd = -1,
        .ids = file_ids_open(followed->state, key, followed->seed,
                             continue_counts ? &followed->recent : NULL),
    };
    return file;
}

void followed_file_free(struct followed_file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    intake_free(file->intake);
    file_ids_free(file->ids);
    g_free(file->name);
    g_free(file);
}

void followed_files_load(struct followed_path *followed, GPtrArray *files)
{
    state_run(followed->state,
              "CREATE TABLE IF NOT EXISTS files (key INTEGER PRIMARY KEY, path, count_on, inode,"
              " anchor, anchor_lines, offset, lines, fingerprint)",
              "");
    g_autoptr(Rows) rows = state_query(followed->state,
                                       "SELECT key, count_on, inode, anchor, anchor_lines, offset,"
                                       " lines, fingerprint FROM files WHERE path = ? ORDER BY key",
                                       "t", followed->key);
    while (state_next(followed->state, rows)) {
        struct followed_file *file =
            followed_file_open(followed, sqlite3_column_int64(rows, 0), rows_unsigned(rows, 1));
        file->status.st_ino = rows_unsigned(rows, 2);
        file->anchor = rows_unsigned(rows, 3);
        file->anchor_lines = rows_unsigned(rows, 4);
        file->offset = rows_unsigned(rows, 5);
        file->lines = rows_unsigned(rows, 6);
        file->fingerprint = rows_unsigned(rows, 7);
        g_ptr_array_add(files, file);
    }
}

static void save(struct followed_file *file)
{
    state_run(file->followed->state,
              "UPDATE files SET inode = ?, anchor = ?, anchor_lines = ?, offset = ?, lines = ?,"
              " fingerprint = ? WHERE key = ?",
              "iiiiiii", (uint64_t)file->status.st_ino, file->anchor, file->anchor_lines,
              file->offset, file->lines, file->fingerprint, file->key);
    file_ids_save(file->ids);
    file->followed->changed = true;
}

static void take_file(struct followed_file *file, int fd, const char *name)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = fd;
    g_free(file->name);
    file->name = g_strdup(name);
    (void)fstat(fd, &file->status);
    save(file);
}

struct followed_file *followed_file_new(struct followed_path *followed, int fd, const char *name,
                                        bool continue_counts)
{
    const int64_t key =
        state_run(followed->state, "INSERT INTO files (path, count_on) VALUES (?, ?) RETURNING key",
                  "ti", followed->key, (int64_t)continue_counts);
    struct followed_file *file = followed_file_open(followed, key, continue_counts);
    take_file(file, fd, name);
    return file;
}

/* False if the file is too short. */
static bool take_fingerprint(const struct followed_file *file, int fd, uint64_t offset,
                             uint64_t *result)
{
    uint8_t ends[2 * FINGERPRINT_BYTES];
    const size_t size = MIN(offset, FINGERPRINT_BYTES);
    if (pread(fd, ends, size, 0) != (ssize_t)size ||
        pread(fd, ends + size, size, (off_t)(offset - size)) != (ssize_t)size)
        return false;
    *result = size == 0 ? 0 : checksum((struct bytes){ ends, 2 * size }, file->followed->seed);
    return true;
}

static bool holds_what_was_read(const struct followed_file *file, int fd)
{
    uint64_t fingerprint = 0;
    return fd >= 0 && take_fingerprint(file, fd, file->offset, &fingerprint) &&
           fingerprint == file->fingerprint;
}

bool followed_file_is_lost(const struct followed_file *file)
{
    return !holds_what_was_read(file, file->fd);
}

bool followed_file_move_to(struct followed_file *file, const char *name)
{
    const int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool same = holds_what_was_read(file, fd);
    if (same)
        take_file(file, fd, name);
    else if (fd >= 0)
        close(fd);
    return same;
}

/* Collects what take_fingerprint() reads, from a stream. */
struct stream_ends {
    uint64_t position, offset;
    size_t size; /* of each end */
    uint8_t bytes[2 * FINGERPRINT_BYTES];
};

static void copy_overlap(const struct stream_ends *ends, struct bytes piece, uint64_t start,
                         uint8_t *out)
{
    const uint64_t from = MAX(start, ends->position);
    const uint64_t to = MIN(start + ends->size, ends->position + piece.size);
    if (from < to)
        memcpy(out + (from - start), piece.at + (from - ends->position), to - from);
}

static bool collect_ends(struct bytes piece, void *context, GError **error)
{
    struct stream_ends *ends = context;
    copy_overlap(ends, piece, 0, ends->bytes);
    copy_overlap(ends, piece, ends->offset - ends->size, ends->bytes + ends->size);
    ends->position += piece.size;
    return ends->position < ends->offset || fail(error, ERROR_INPUT, "enough was read");
}

bool followed_file_is_compressed_in(const struct followed_file *file, const char *name)
{
    const int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stream_ends ends = { .offset = file->offset,
                                .size = MIN(file->offset, FINGERPRINT_BYTES) };
    g_autoptr(Inflater) inflater = inflater_new(collect_ends, &ends);
    uint8_t buffer[EXAMINE_BYTES];
    ssize_t size = 0;
    do
        size = read(fd, buffer, sizeof buffer);
    while (size > 0 && inflater_push(inflater, (struct bytes){ buffer, (size_t)size }, NULL));
    close(fd);
    return ends.position >= ends.offset &&
           (ends.size == 0 || checksum((struct bytes){ ends.bytes, 2 * ends.size },
                                       file->followed->seed) == file->fingerprint);
}

/* A device's number may change when the machine restarts. */
bool followed_file_had_inode(const struct followed_file *file, const struct stat *status)
{
    return file->status.st_ino == status->st_ino;
}

bool followed_file_is_open_on(const struct followed_file *file, const struct stat *status)
{
    return file->fd >= 0 && file->status.st_dev == status->st_dev &&
           followed_file_had_inode(file, status);
}

bool followed_file_was_opened(const struct followed_file *file)
{
    return file->fd >= 0;
}

bool followed_file_is_unlinked(const struct followed_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 && status.st_nlink == 0;
}

bool followed_file_has_begun(const struct followed_file *file)
{
    return file->offset > 0;
}

bool followed_file_has_partial_event(const struct followed_file *file)
{
    return file->anchor < file->offset;
}

GTimeSpan followed_file_idle_time(const struct followed_file *file)
{
    return g_get_real_time() - nanoseconds_of(file->status.st_ctim) / 1000;
}

static const char *assign_id(const struct event *event, void *context)
{
    struct followed_file *file = context;
    return file_ids_next(file->ids, event);
}

static void update_position(const struct followed_file *file)
{
    *file->followed->options->position = (struct input_position){ file->name, file->intake_lines };
}

static void set_anchor(struct followed_file *file)
{
    file->anchor = file->offset;
    file->anchor_lines = file->lines;
}

static void finish_intake(struct followed_file *file)
{
    update_position(file);
    if (file->intake)
        intake_finish(file->intake);
    g_clear_pointer(&file->intake, intake_free);
    set_anchor(file);
}

static void start_intake(struct followed_file *file)
{
    struct intake_options options = file->followed->options->intake;
    options.namer = (struct event_namer){ assign_id, file };
    file->intake = intake_new(&options);
    file->intake_lines = file->anchor_lines;

    g_autofree uint8_t *buffer = g_malloc(FOLLOW_READ_BYTES);
    intake_set_replaying(file->intake, true);
    for (uint64_t at = file->anchor; at < file->offset;) {
        const ssize_t size =
            pread(file->fd, buffer, MIN(file->offset - at, FOLLOW_READ_BYTES), (off_t)at);
        if (size <= 0 || !intake_push(file->intake, (struct bytes){ buffer, (size_t)size }))
            break;
        at += (uint64_t)size;
    }
    intake_set_replaying(file->intake, false);
}

static void push(struct followed_file *file, struct bytes text)
{
    if (text.size == 0)
        return;
    if (!file->intake)
        start_intake(file);
    update_position(file);
    const bool readable = intake_push(file->intake, text);
    file->offset += text.size;
    for (size_t i = 0; i < text.size; i++)
        file->lines += text.at[i] == '\n';
    if (!readable)
        finish_intake(file);
    else if (intake_is_between_lines(file->intake))
        set_anchor(file);
}

/* After a truncation, a program that writes without O_APPEND continues at its old offset, which
 * leaves a run of NULs at the start of the file. */
static void skip_sparse(struct followed_file *file, struct cursor *in)
{
    size_t size = 0;
    while (size < in->left && in->at[size] == 0)
        size++;
    if (file->intake || followed_file_has_partial_event(file) ||
        size < (file->offset == 0 ? SPARSE_MIN_BYTES : 1))
        return;
    file->offset += cursor_bytes(in, size).size;
    set_anchor(file);
}

static void take_text(struct followed_file *file, struct bytes text)
{
    struct cursor in = cursor_over(text);
    skip_sparse(file, &in);
    const uint8_t *last_end = memrchr(in.at, '\n', in.left);
    if (last_end)
        push(file, cursor_bytes(&in, (size_t)(last_end - in.at) + 1));
    push(file, cursor_bytes(&in, in.left));
    if (file->intake)
        intake_flush(file->intake);
}

static void examine(struct followed_file *file, uint8_t byte)
{
    if (file->shape == SHAPE_UNKNOWN && !strchr("[ \t\r\n" UTF8_BOM, byte))
        file->shape = byte == '{' ? SHAPE_OBJECTS : SHAPE_OTHER;
    nesting_step(&file->nesting, byte);
    file->examined++;
}

/* Whether the text after the anchor is an object, or an array of them, whose brackets close. */
static bool ends_in_whole_json(struct followed_file *file)
{
    if (file->examined <= file->anchor) {
        file->examined = file->anchor;
        file->nesting = (struct nesting){ 0 };
        file->shape = SHAPE_UNKNOWN;
    }
    uint8_t text[EXAMINE_BYTES];
    while (file->examined < file->offset) {
        const ssize_t size = pread(file->fd, text, MIN(sizeof text, file->offset - file->examined),
                                   (off_t)file->examined);
        if (size <= 0)
            return false;
        for (ssize_t i = 0; i < size; i++)
            examine(file, text[i]);
    }
    return file->shape == SHAPE_OBJECTS && nesting_is_outside(&file->nesting);
}

/* Reads a last event that has no newline, unless the program may still be writing it. */
static void read_unterminated_event(struct followed_file *file)
{
    if (!followed_file_has_partial_event(file))
        return;
    if (!file->intake)
        start_intake(file);
    const bool is_final =
        file->followed->options->once || followed_file_idle_time(file) > archive_idle_time;
    const bool opaque = intake_is_opaque(file->intake);
    if (opaque ? !is_final : file->complete_at == file->offset || !ends_in_whole_json(file))
        return;
    update_position(file);
    file->complete_at = file->offset;
    if (opaque || intake_end_line(file->intake))
        finish_intake(file);
    save(file);
}

static void handle_end(struct followed_file *file)
{
    read_unterminated_event(file);
    const int64_t modified = nanoseconds_of(file->status.st_mtim);
    if (modified > file->followed->read_until) {
        file->followed->read_until = modified;
        file->followed->changed = true;
    }
}

bool followed_file_read(struct followed_file *file, enum file_step *step, GError **error)
{
    g_autofree uint8_t *buffer = g_malloc(FOLLOW_READ_BYTES);
    const ssize_t size = fstat(file->fd, &file->status) == 0
                             ? pread(file->fd, buffer, FOLLOW_READ_BYTES, (off_t)file->offset)
                             : -1;
    if (size < 0)
        return fail_errno(error, "cannot read %s", file->name);

    /* The old fingerprint is checked last, so that a match also validates the data just read and
     * the new fingerprint. */
    uint64_t fingerprint = 0;
    if (!take_fingerprint(file, file->fd, file->offset + (uint64_t)size, &fingerprint) ||
        followed_file_is_lost(file)) {
        *step = FILE_LOST;
    } else if (size == 0) {
        handle_end(file);
        *step = FILE_AT_END;
    } else {
        take_text(file, (struct bytes){ buffer, (size_t)size });
        file->fingerprint = fingerprint;
        save(file);
        *step = FILE_READ;
    }
    return true;
}

void followed_file_finish(struct followed_file *file)
{
    finish_intake(file);
    file_ids_forget(file->ids);
    state_run(file->followed->state, "DELETE FROM files WHERE key = ?", "i", file->key);
    file->followed->changed = true;
}

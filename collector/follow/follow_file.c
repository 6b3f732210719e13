/*     0 ............. anchor ............. offset ............. size
 *                     a new intake         everything before
 *                     can start here       was handed over
 *
 * In JSON Lines the anchor is the start of the last line, or lies before the first piece of a line
 * that a runtime has cut. A restart replays from it in silence. */
#include "collector/follow/follow_file.h"

#include "base/json/json_nesting.h"
#include "net/compression.h"
#include "store/db/checksum.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    FINGERPRINT_BYTES = 1024, /* from each end */
    EXAMINE_BYTES = 16 << 10,
    SPARSE_MIN_BYTES = 4, /* UTF-16 starts with fewer NULs */
};

static const GTimeSpan archive_quiet_time = 2 * G_TIME_SPAN_SECOND;

struct tail {
    struct lineage *lineage;
    int64_t key; /* in the state */
    int fd;
    char *name;
    struct stat status; /* of a lost file, only st_ino */
    uint64_t anchor, anchor_lines;
    uint64_t offset, lines;
    uint64_t fingerprint;
    uint64_t settled; /* the offset at which the last line was last taken as whole */

    /* Of the text from the anchor to `examined`. */
    uint64_t examined;
    struct nesting nesting;
    enum {
        SHAPE_UNKNOWN,
        SHAPE_OBJECTS,
        SHAPE_OTHER
    } shape;

    struct file_ids *ids;
    struct intake *intake; /* NULL until it is needed */
    uint64_t intake_lines; /* before its first */
};

static struct tail *tail_open(struct lineage *lineage, int64_t key, bool count_on)
{
    struct tail *tail = g_new(struct tail, 1);
    *tail = (struct tail){
        .lineage = lineage,
        .key = key,
        .fd = -1,
        .ids =
            file_ids_open(lineage->state, key, lineage->seed, count_on ? &lineage->recent : NULL),
    };
    return tail;
}

void tail_free(struct tail *tail)
{
    if (!tail)
        return;
    if (tail->fd >= 0)
        close(tail->fd);
    intake_free(tail->intake);
    file_ids_free(tail->ids);
    g_free(tail->name);
    g_free(tail);
}

void tails_load(struct lineage *lineage, GPtrArray *tails)
{
    state_run(lineage->state,
              "CREATE TABLE IF NOT EXISTS files (key INTEGER PRIMARY KEY, path, count_on, inode,"
              " anchor, anchor_lines, offset, lines, fingerprint)",
              "");
    g_autoptr(Rows) rows = state_query(lineage->state,
                                       "SELECT key, count_on, inode, anchor, anchor_lines, offset,"
                                       " lines, fingerprint FROM files WHERE path = ? ORDER BY key",
                                       "t", lineage->key);
    while (state_next(lineage->state, rows)) {
        struct tail *tail =
            tail_open(lineage, sqlite3_column_int64(rows, 0), rows_unsigned(rows, 1));
        tail->status.st_ino = rows_unsigned(rows, 2);
        tail->anchor = rows_unsigned(rows, 3);
        tail->anchor_lines = rows_unsigned(rows, 4);
        tail->offset = rows_unsigned(rows, 5);
        tail->lines = rows_unsigned(rows, 6);
        tail->fingerprint = rows_unsigned(rows, 7);
        g_ptr_array_add(tails, tail);
    }
}

static void save(struct tail *tail)
{
    state_run(tail->lineage->state,
              "UPDATE files SET inode = ?, anchor = ?, anchor_lines = ?, offset = ?, lines = ?,"
              " fingerprint = ? WHERE key = ?",
              "iiiiiii", (uint64_t)tail->status.st_ino, tail->anchor, tail->anchor_lines,
              tail->offset, tail->lines, tail->fingerprint, tail->key);
    file_ids_save(tail->ids);
    tail->lineage->changed = true;
}

static void take_file(struct tail *tail, int fd, const char *name)
{
    if (tail->fd >= 0)
        close(tail->fd);
    tail->fd = fd;
    g_free(tail->name);
    tail->name = g_strdup(name);
    (void)fstat(fd, &tail->status);
    save(tail);
}

struct tail *tail_new(struct lineage *lineage, int fd, const char *name, bool count_on)
{
    const int64_t key =
        state_run(lineage->state, "INSERT INTO files (path, count_on) VALUES (?, ?) RETURNING key",
                  "ti", lineage->key, (int64_t)count_on);
    struct tail *tail = tail_open(lineage, key, count_on);
    take_file(tail, fd, name);
    return tail;
}

/* False if the file is too short. */
static bool take_fingerprint(const struct tail *tail, int fd, uint64_t offset, uint64_t *result)
{
    uint8_t ends[2 * FINGERPRINT_BYTES];
    const size_t size = MIN(offset, FINGERPRINT_BYTES);
    if (pread(fd, ends, size, 0) != (ssize_t)size ||
        pread(fd, ends + size, size, (off_t)(offset - size)) != (ssize_t)size)
        return false;
    *result = size == 0 ? 0 : checksum((struct bytes){ ends, 2 * size }, tail->lineage->seed);
    return true;
}

static bool holds_what_was_read(const struct tail *tail, int fd)
{
    uint64_t fingerprint = 0;
    return fd >= 0 && take_fingerprint(tail, fd, tail->offset, &fingerprint) &&
           fingerprint == tail->fingerprint;
}

bool tail_is_lost(const struct tail *tail)
{
    return !holds_what_was_read(tail, tail->fd);
}

bool tail_move_to(struct tail *tail, const char *name)
{
    const int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool same = holds_what_was_read(tail, fd);
    if (same)
        take_file(tail, fd, name);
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

bool tail_is_compressed_in(const struct tail *tail, const char *name)
{
    const int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stream_ends ends = { .offset = tail->offset,
                                .size = MIN(tail->offset, FINGERPRINT_BYTES) };
    g_autoptr(Inflater) inflater = inflater_new(collect_ends, &ends);
    uint8_t buffer[EXAMINE_BYTES];
    ssize_t size = 0;
    do
        size = read(fd, buffer, sizeof buffer);
    while (size > 0 && inflater_push(inflater, (struct bytes){ buffer, (size_t)size }, NULL));
    close(fd);
    return ends.position >= ends.offset &&
           (ends.size == 0 || checksum((struct bytes){ ends.bytes, 2 * ends.size },
                                       tail->lineage->seed) == tail->fingerprint);
}

/* A device's number may change when the machine restarts. */
bool tail_had_inode(const struct tail *tail, const struct stat *status)
{
    return tail->status.st_ino == status->st_ino;
}

bool tail_is_open_on(const struct tail *tail, const struct stat *status)
{
    return tail->fd >= 0 && tail->status.st_dev == status->st_dev && tail_had_inode(tail, status);
}

bool tail_was_opened(const struct tail *tail)
{
    return tail->fd >= 0;
}

bool tail_is_unlinked(const struct tail *tail)
{
    struct stat status;
    return fstat(tail->fd, &status) == 0 && status.st_nlink == 0;
}

bool tail_has_begun(const struct tail *tail)
{
    return tail->offset > 0;
}

bool tail_is_waiting(const struct tail *tail)
{
    return tail->anchor < tail->offset;
}

GTimeSpan tail_quiet_time(const struct tail *tail)
{
    return g_get_real_time() - nanoseconds_of(tail->status.st_ctim) / 1000;
}

static const char *name_event(const struct event *event, void *context)
{
    struct tail *tail = context;
    return file_ids_next(tail->ids, event);
}

static void announce(const struct tail *tail)
{
    *tail->lineage->options->place = (struct input_place){ tail->name, tail->intake_lines };
}

static void set_anchor(struct tail *tail)
{
    tail->anchor = tail->offset;
    tail->anchor_lines = tail->lines;
}

static void finish_intake(struct tail *tail)
{
    announce(tail);
    if (tail->intake)
        intake_finish(tail->intake);
    g_clear_pointer(&tail->intake, intake_free);
    set_anchor(tail);
}

static void start_intake(struct tail *tail)
{
    struct intake_options options = tail->lineage->options->intake;
    options.namer = (struct event_namer){ name_event, tail };
    tail->intake = intake_new(&options);
    tail->intake_lines = tail->anchor_lines;

    g_autofree uint8_t *buffer = g_malloc(FOLLOW_READ_BYTES);
    intake_set_replaying(tail->intake, true);
    for (uint64_t at = tail->anchor; at < tail->offset;) {
        const ssize_t size =
            pread(tail->fd, buffer, MIN(tail->offset - at, FOLLOW_READ_BYTES), (off_t)at);
        if (size <= 0 || !intake_push(tail->intake, (struct bytes){ buffer, (size_t)size }))
            break;
        at += (uint64_t)size;
    }
    intake_set_replaying(tail->intake, false);
}

static void push(struct tail *tail, struct bytes text)
{
    if (text.size == 0)
        return;
    if (!tail->intake)
        start_intake(tail);
    announce(tail);
    const bool readable = intake_push(tail->intake, text);
    tail->offset += text.size;
    for (size_t i = 0; i < text.size; i++)
        tail->lines += text.at[i] == '\n';
    if (!readable)
        finish_intake(tail);
    else if (intake_is_between_lines(tail->intake))
        set_anchor(tail);
}

/* A writer without O_APPEND goes on at its old offset after a truncation, behind a run of NULs. */
static void skip_sparse(struct tail *tail, struct cursor *in)
{
    size_t size = 0;
    while (size < in->left && in->at[size] == 0)
        size++;
    if (tail->intake || tail_is_waiting(tail) || size < (tail->offset == 0 ? SPARSE_MIN_BYTES : 1))
        return;
    tail->offset += cursor_bytes(in, size).size;
    set_anchor(tail);
}

static void take_text(struct tail *tail, struct bytes text)
{
    struct cursor in = cursor_over(text);
    skip_sparse(tail, &in);
    const uint8_t *last_end = memrchr(in.at, '\n', in.left);
    if (last_end)
        push(tail, cursor_bytes(&in, (size_t)(last_end - in.at) + 1));
    push(tail, cursor_bytes(&in, in.left));
    if (tail->intake)
        intake_flush(tail->intake);
}

static void examine(struct tail *tail, uint8_t byte)
{
    if (tail->shape == SHAPE_UNKNOWN && !strchr("[ \t\r\n\xef\xbb\xbf", byte))
        tail->shape = byte == '{' ? SHAPE_OBJECTS : SHAPE_OTHER;
    nesting_step(&tail->nesting, byte);
    tail->examined++;
}

/* Whether the text after the anchor is an object, or an array of them, whose brackets close. */
static bool ends_in_whole_json(struct tail *tail)
{
    if (tail->examined <= tail->anchor) {
        tail->examined = tail->anchor;
        tail->nesting = (struct nesting){ 0 };
        tail->shape = SHAPE_UNKNOWN;
    }
    uint8_t text[EXAMINE_BYTES];
    while (tail->examined < tail->offset) {
        const ssize_t size = pread(tail->fd, text, MIN(sizeof text, tail->offset - tail->examined),
                                   (off_t)tail->examined);
        if (size <= 0)
            return false;
        for (ssize_t i = 0; i < size; i++)
            examine(tail, text[i]);
    }
    return tail->shape == SHAPE_OBJECTS && nesting_is_outside(&tail->nesting);
}

/* Takes a last event that has no line end, unless its writer may be in the middle of it. */
static void settle_end(struct tail *tail)
{
    if (!tail_is_waiting(tail))
        return;
    if (!tail->intake)
        start_intake(tail);
    const bool settled = tail->lineage->options->once || tail_quiet_time(tail) > archive_quiet_time;
    const bool opaque = intake_is_opaque(tail->intake);
    if (opaque ? !settled : tail->settled == tail->offset || !ends_in_whole_json(tail))
        return;
    announce(tail);
    tail->settled = tail->offset;
    if (opaque || intake_end_line(tail->intake))
        finish_intake(tail);
    save(tail);
}

static void handle_end(struct tail *tail)
{
    settle_end(tail);
    const int64_t modified = nanoseconds_of(tail->status.st_mtim);
    if (modified > tail->lineage->read_until) {
        tail->lineage->read_until = modified;
        tail->lineage->changed = true;
    }
}

bool tail_read(struct tail *tail, enum tail_step *step, GError **error)
{
    g_autofree uint8_t *buffer = g_malloc(FOLLOW_READ_BYTES);
    const ssize_t size = fstat(tail->fd, &tail->status) == 0
                             ? pread(tail->fd, buffer, FOLLOW_READ_BYTES, (off_t)tail->offset)
                             : -1;
    if (size < 0)
        return fail_errno(error, "cannot read %s", tail->name);

    /* The old fingerprint is checked last, so that it vouches for the text and the new one. */
    uint64_t fingerprint = 0;
    if (!take_fingerprint(tail, tail->fd, tail->offset + (uint64_t)size, &fingerprint) ||
        tail_is_lost(tail)) {
        *step = TAIL_LOST;
    } else if (size == 0) {
        handle_end(tail);
        *step = TAIL_AT_END;
    } else {
        take_text(tail, (struct bytes){ buffer, (size_t)size });
        tail->fingerprint = fingerprint;
        save(tail);
        *step = TAIL_READ;
    }
    return true;
}

void tail_retire(struct tail *tail)
{
    finish_intake(tail);
    file_ids_forget(tail->ids);
    state_run(tail->lineage->state, "DELETE FROM files WHERE key = ?", "i", tail->key);
    tail->lineage->changed = true;
}

/*     0 ............. anchor ............. read ............... seen
 *                     a new intake         everything before
 *                     can start here       was passed on
 *
 * In JSON Lines the anchor is the start of the last line, or of the first piece of a line that a
 * container runtime has split. After a restart, the bytes from the anchor to `read` are
 * replayed without emitting events. */
#include "collector/follow/follow_file.h"

#include "base/json/json_nesting.h"
#include "base/text.h"
#include "collector/record_dates.h"

enum {
    EXAMINE_BYTES = 16 << 10
};

static const GTimeSpan archive_idle_time = 2 * G_TIME_SPAN_SECOND;

struct followed_file {
    struct followed_path *followed;
    int64_t key; /* in the state database */
    struct file_identity id;
    int64_t change_noticed; /* on the monotonic clock */
    uint64_t anchor, anchor_lines;
    uint64_t lines;
    uint64_t undated_chain; /* see record_dates.h */
    bool replaying;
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
        .ids = file_ids_open(followed->state, key, followed->seed,
                             continue_counts ? &followed->recent : NULL),
    };
    g_ptr_array_add(followed->files, file);
    return file;
}

void followed_file_free(struct followed_file *file)
{
    if (!file)
        return;
    content_free(file->id.content);
    intake_free(file->intake);
    file_ids_free(file->ids);
    g_free(file->id.name);
    g_free(file);
}

void followed_files_load(struct followed_path *followed)
{
    state_run(followed->state,
              "CREATE TABLE IF NOT EXISTS files (key INTEGER PRIMARY KEY, path, count_on, inode,"
              " anchor, anchor_lines, offset, lines, fingerprint)",
              "");
    state_add_columns(followed->state, "files",
                      "seen seen_fingerprint superseded name created modified undated_chain");
    g_autoptr(Rows) rows = state_query(
        followed->state,
        "SELECT key, count_on, inode, anchor, anchor_lines, offset, lines, fingerprint,"
        " ifnull(seen, offset), ifnull(seen_fingerprint, fingerprint),"
        " ifnull(superseded, key < (SELECT max(key) FROM files WHERE path = ?1)),"
        " name, created, modified, undated_chain FROM files WHERE path = ?1 ORDER BY key",
        "t", followed->key);
    while (state_next(followed->state, rows)) {
        struct followed_file *file =
            followed_file_open(followed, sqlite3_column_int64(rows, 0), rows_unsigned(rows, 1));
        file->id = (struct file_identity){
            .name = g_strdup(rows_text(rows, 11)),
            .status = { .inode = rows_unsigned(rows, 2),
                        .created = sqlite3_column_int64(rows, 12),
                        .modified = sqlite3_column_int64(rows, 13) },
            .read = { rows_unsigned(rows, 5), rows_unsigned(rows, 7) },
            .seen = { rows_unsigned(rows, 8), rows_unsigned(rows, 9) },
            .superseded = rows_unsigned(rows, 10),
        };
        file->anchor = rows_unsigned(rows, 3);
        file->anchor_lines = rows_unsigned(rows, 4);
        file->lines = rows_unsigned(rows, 6);
        file->undated_chain = rows_unsigned(rows, 14);
    }
}

static void save(struct followed_file *file)
{
    const struct file_identity *id = &file->id;
    state_run(file->followed->state,
              "UPDATE files SET inode = ?, anchor = ?, anchor_lines = ?, offset = ?, lines = ?,"
              " fingerprint = ?, seen = ?, seen_fingerprint = ?, superseded = ?, name = ?,"
              " created = ?, modified = ?, undated_chain = ? WHERE key = ?",
              "iiiiiiiiitiiii", id->status.inode, file->anchor, file->anchor_lines, id->read.size,
              file->lines, id->read.fingerprint, id->seen.size, id->seen.fingerprint,
              (int64_t)id->superseded, id->name, id->status.created, id->status.modified,
              file->undated_chain, file->key);
    file_ids_save(file->ids);
    file->followed->changed = true;
}

void followed_file_move_to(struct followed_file *file, struct content *content, const char *name)
{
    content_free(file->id.content);
    g_free(file->id.name);
    file->id.content = content;
    file->id.name = g_strdup(name);
    file->id.status = content_status(content);
    if (!content_whole_extent(content, &file->id.seen))
        file->id.seen = file->id.read;
    content_rewind(content);
    file->change_noticed = g_get_monotonic_time();
    save(file);
}

struct followed_file *followed_file_new(struct followed_path *followed, struct content *content,
                                        const char *name, struct finished_file start,
                                        bool continue_counts)
{
    const int64_t key =
        state_run(followed->state, "INSERT INTO files (path, count_on) VALUES (?, ?) RETURNING key",
                  "ti", followed->key, (int64_t)continue_counts);
    struct followed_file *file = followed_file_open(followed, key, continue_counts);
    file->id.read = start.extent;
    file->anchor = start.extent.size;
    file->anchor_lines = file->lines = start.lines;
    followed_file_move_to(file, content, name);
    return file;
}

const struct file_identity *followed_file_identity(const struct followed_file *file)
{
    return &file->id;
}

struct followed_file *followed_files_find(const struct followed_path *followed,
                                          const struct file_status *status)
{
    for (guint i = 0; i < followed->files->len; i++) {
        struct followed_file *file = followed->files->pdata[i];
        if (file->id.content && file_status_is_same(&file->id.status, status))
            return file;
    }
    return NULL;
}

/* The old extent is checked last, so that a match also validates the new one. */
bool followed_file_look(struct followed_file *file)
{
    struct file_identity *id = &file->id;
    if (!id->content || content_is_compressed(id->content))
        return id->content != NULL;
    const struct file_status status = content_status(id->content);
    struct extent seen;
    if (!content_extent(id->content, MAX(status.size, id->seen.size), &seen) ||
        !content_holds(id->content, id->seen) || !content_holds(id->content, id->read))
        return false;
    const bool is_modified = seen.size != id->seen.size || status.modified != id->status.modified;
    if (is_modified || status.changed != id->status.changed)
        file->change_noticed = g_get_monotonic_time();
    id->status = status;
    id->seen = seen;
    if (is_modified)
        save(file);
    return true;
}

bool followed_files_any_lost(const struct followed_path *followed)
{
    for (guint i = 0; i < followed->files->len; i++) {
        if (!followed_file_look(followed->files->pdata[i]))
            return true;
    }
    return false;
}

void followed_file_set_superseded(struct followed_file *file, bool superseded)
{
    if (file->id.superseded == superseded)
        return;
    file->id.superseded = superseded;
    save(file);
}

bool followed_file_has_partial_event(const struct followed_file *file)
{
    return file->anchor < file->id.read.size;
}

/* No step of the clock changes this, but it starts again with each run. */
static GTimeSpan time_watched_idle(const struct followed_file *file)
{
    return g_get_monotonic_time() - file->change_noticed;
}

GTimeSpan followed_file_idle_time(const struct followed_file *file)
{
    const GTimeSpan watched = time_watched_idle(file);
    const GTimeSpan by_clock = (file->followed->looked_at - file->id.status.changed) / 1000;
    return MAX(watched, by_clock);
}

static int64_t assign_time(struct bytes item, void *context)
{
    struct followed_file *file = context;
    struct followed_path *followed = file->followed;
    if (file->replaying)
        return g_get_real_time();
    followed->last_dated = record_dates_find(followed->options->dates, &file->undated_chain, item,
                                             followed->last_dated, g_get_real_time());
    return followed->last_dated;
}

static const char *assign_id(const struct event *event, void *context)
{
    struct followed_file *file = context;
    return file_ids_next(file->ids, event);
}

static void update_position(const struct followed_file *file)
{
    *file->followed->options->position =
        (struct input_position){ file->id.name ? file->id.name : file->followed->path,
                                 file->intake_lines, &file->followed->last_time };
}

static void set_anchor(struct followed_file *file)
{
    file->anchor = file->id.read.size;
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
    if (file->followed->options->dates)
        options.dater = (struct record_dater){ assign_time, file };
    file->intake = intake_new(&options);
    file->intake_lines = file->anchor_lines;

    g_autofree uint8_t *buffer = g_malloc(FOLLOW_READ_BYTES);
    file->replaying = true;
    intake_set_replaying(file->intake, true);
    for (uint64_t at = file->anchor; at < file->id.read.size;) {
        const ssize_t size = content_read(file->id.content, buffer,
                                          MIN(file->id.read.size - at, FOLLOW_READ_BYTES), at);
        if (size <= 0 || !intake_push(file->intake, (struct bytes){ buffer, (size_t)size }))
            break;
        at += (uint64_t)size;
    }
    file->replaying = false;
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
    file->id.read.size += text.size;
    for (size_t i = 0; i < text.size; i++)
        file->lines += text.at[i] == '\n';
    if (!readable)
        finish_intake(file);
    else if (intake_is_between_lines(file->intake))
        set_anchor(file);
}

static void take_text(struct followed_file *file, struct bytes text)
{
    struct cursor in = cursor_over(text);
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
    while (file->examined < file->id.read.size) {
        const ssize_t size =
            content_read(file->id.content, text,
                         MIN(sizeof text, file->id.read.size - file->examined), file->examined);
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
        file->followed->options->once || time_watched_idle(file) > archive_idle_time;
    const bool opaque = intake_is_opaque(file->intake);
    if (opaque ? !is_final : file->complete_at == file->id.read.size || !ends_in_whole_json(file))
        return;
    update_position(file);
    file->complete_at = file->id.read.size;
    if (opaque || intake_end_line(file->intake))
        finish_intake(file);
    save(file);
}

static enum file_step handle_end(struct followed_file *file)
{
    if (!content_is_compressed(file->id.content)) {
        read_unterminated_event(file);
        return FILE_AT_END;
    }
    if (!content_is_damaged(file->id.content))
        return FILE_DONE;
    if (!file->followed->options->once && time_watched_idle(file) <= archive_idle_time)
        return FILE_AT_END; /* it may still be being written */
    followed_path_report_loss(file->followed, "a rotated file's compressed data is damaged");
    return FILE_DONE;
}

bool followed_file_read(struct followed_file *file, enum file_step *step, GError **error)
{
    struct file_identity *id = &file->id;
    g_autofree uint8_t *buffer = g_malloc(FOLLOW_READ_BYTES);
    const ssize_t size = content_read(id->content, buffer, FOLLOW_READ_BYTES, id->read.size);
    if (size < 0)
        return fail_errno(error, "cannot read %s", id->name);

    /* What was seen is checked last, so that a match also validates the data just read. */
    struct extent read;
    if (!content_extent(id->content, id->read.size + (uint64_t)size, &read) ||
        !followed_file_look(file) || !content_holds(id->content, read)) {
        *step = FILE_LOST;
    } else if (size == 0) {
        *step = handle_end(file);
    } else {
        take_text(file, (struct bytes){ buffer, (size_t)size });
        id->read = read;
        if (read.size > id->seen.size)
            id->seen = read;
        file->change_noticed = g_get_monotonic_time();
        save(file);
        *step = FILE_READ;
    }
    return true;
}

void followed_file_finish(struct followed_file *file)
{
    struct followed_path *followed = file->followed;
    finish_intake(file);
    if (file->id.read.size > 0)
        finished_files_add(followed, (struct finished_file){ file->id.read, file->lines,
                                                             file->id.status.modified, true });
    file_ids_forget(file->ids);
    state_run(followed->state, "DELETE FROM files WHERE key = ?", "i", file->key);
    followed->changed = true;
    if (followed->current == file)
        followed->current = NULL;
    g_ptr_array_remove(followed->files, file);
}

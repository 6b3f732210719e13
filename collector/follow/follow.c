/* Each step first opens every file that the path has referred to, and then reads from the oldest
 * that has new data. A rotated file stays open until it has been idle for a while, since the
 * program that logs may not have reopened the path yet. */
#include "collector/follow/follow.h"

#include "base/random.h"
#include "collector/follow/follow_file.h"
#include "collector/follow/follow_pipe.h"
#include "collector/follow/follow_siblings.h"
#include "collector/sources/source_format.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    ROTATED_FILES_KEPT = 8 /* of those that were read to their end */
};

static const GTimeSpan rotated_idle_time = 10 * G_TIME_SPAN_MINUTE;

struct follower {
    char *path;
    char *key;
    struct pipe_input *pipe; /* for a pipe; the members below are for files */
    struct followed_path followed;
    GPtrArray *files;              /* oldest first */
    struct followed_file *current; /* the one that the path refers to, or NULL */
    bool has_history;              /* the path was followed before, so it may have rotated since */
    bool lost_a_file;              /* so a rotated file may repeat what was read */
    bool finished;
    bool lost_unseen; /* the newest file vanished while no follower ran */
    int open_errno;   /* why the path could not be opened when it was last tried */
};

G_GNUC_PRINTF(2, 3) static void notice(const struct follower *follower, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    const struct follow_options *options = follower->followed.options;
    options->notice(message, options->intake.context);
}

static void load(struct follower *follower, const struct stat *status)
{
    struct followed_path *followed = &follower->followed;
    state_run(followed->state,
              "CREATE TABLE IF NOT EXISTS paths (path PRIMARY KEY, seed, read_until, recent)", "");
    g_autoptr(Rows) rows =
        state_query(followed->state, "SELECT seed, read_until, recent FROM paths WHERE path = ?",
                    "t", followed->key);
    follower->has_history = state_next(followed->state, rows);
    if (follower->has_history) {
        followed->seed = rows_unsigned(rows, 0);
        followed->read_until = sqlite3_column_int64(rows, 1);
        recent_ids_decode(&followed->recent, rows_bytes(rows, 2));
    } else {
        random_fill(&followed->seed, sizeof followed->seed);
        followed->read_until = status ? nanoseconds_of(status->st_mtim) : g_get_real_time() * 1000;
        followed->changed = true;
    }
    followed_files_load(followed, follower->files);
}

static void save(struct followed_path *followed)
{
    if (!followed->changed)
        return;
    g_autoptr(GString) recent = g_string_new(NULL);
    recent_ids_encode(&followed->recent, recent);
    state_run(followed->state, "REPLACE INTO paths VALUES (?, ?, ?, ?)", "tiib", followed->key,
              followed->seed, followed->read_until, bytes_of(recent));
    followed->changed = false;
}

static void free_file(void *file)
{
    followed_file_free(file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follower_free)

struct follower *follower_new(struct state_db *state, const char *path,
                              const struct follow_options *options, GError **error)
{
    g_autoptr(Follower) follower = g_new0(struct follower, 1);
    follower->path = g_strdup(path);
    follower->files = g_ptr_array_new_with_free_func(free_file);
    const struct source_format *format = options->intake.format;
    follower->key =
        g_strdup_printf("%s %s", (format ? format : source_format_default())->name, path);
    follower->followed =
        (struct followed_path){ .state = state, .options = options, .key = follower->key };

    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (strcmp(path, "-") == 0 || (exists && !S_ISREG(status.st_mode))) {
        follower->pipe = pipe_input_open(follower->path, options, error);
        return follower->pipe ? g_steal_pointer(&follower) : NULL;
    }
    load(follower, exists ? &status : NULL);
    const bool may_be_missing = !options->once || follower->has_history;
    if (access(path, R_OK) != 0 && !(errno == ENOENT && may_be_missing)) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    return g_steal_pointer(&follower);
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    pipe_input_free(follower->pipe);
    g_ptr_array_unref(follower->files);
    g_free(follower->key);
    g_free(follower->path);
    g_free(follower);
}

static struct followed_file *find_open_file(const struct follower *follower,
                                            const struct stat *status)
{
    for (guint i = 0; i < follower->files->len; i++) {
        if (followed_file_is_open_on(follower->files->pdata[i], status))
            return follower->files->pdata[i];
    }
    return NULL;
}

static void close_file(struct follower *follower, guint position)
{
    struct followed_file *file = follower->files->pdata[position];
    followed_file_finish(file);
    if (follower->current == file)
        follower->current = NULL;
    g_ptr_array_remove_index(follower->files, position);
}

/* Finds the file under another name, or else a copy of it. Tries the newest first, as older ones
 * may start with the same bytes. */
static bool relocate(struct follower *follower, struct followed_file *file)
{
    g_autoptr(GArray) siblings = siblings_list(follower->path);
    for (int by_inode = 1; by_inode >= 0; by_inode--) {
        for (guint i = siblings->len; i-- > 0;) {
            const struct sibling *sibling = &g_array_index(siblings, struct sibling, i);
            const bool likely = by_inode ? followed_file_had_inode(file, &sibling->status) &&
                                               (sibling->related || followed_file_has_begun(file))
                                         : sibling->related && followed_file_has_begun(file);
            if (likely && !find_open_file(follower, &sibling->status) &&
                followed_file_move_to(file, sibling->path))
                return true;
        }
    }
    return false;
}

static bool has_compressed_copy(const struct follower *follower, const struct followed_file *file)
{
    g_autoptr(GArray) siblings = siblings_list(follower->path);
    for (guint i = siblings->len; i-- > 0;) {
        const struct sibling *sibling = &g_array_index(siblings, struct sibling, i);
        if (nanoseconds_of(sibling->status.st_mtim) < follower->followed.read_until)
            break;
        if (sibling->rotated && sibling->compressed &&
            followed_file_is_compressed_in(file, sibling->path))
            return true;
    }
    return false;
}

static void recover_lost_files(struct follower *follower)
{
    for (guint i = 0; i < follower->files->len;) {
        struct followed_file *file = follower->files->pdata[i];
        if (!followed_file_is_lost(file) || relocate(follower, file)) {
            i++;
            continue;
        }
        const bool lost = i + 1 == follower->files->len && !has_compressed_copy(follower, file);
        if (lost && followed_file_has_begun(file))
            notice(follower, "%s was truncated or replaced, and no copy is beside it",
                   follower->path);
        follower->lost_a_file = true;
        follower->lost_unseen |= lost && !followed_file_was_opened(file);
        close_file(follower, i);
    }
}

/* Logs a log.reject record: what was appended between the last run and the file's removal is
 * unknown, and the coverage report must say so. */
static void report_lost_file(const struct follower *follower)
{
    static const char cause[] = "cause\0a followed file went before it was read to its end\0";
    const struct intake_options *intake = &follower->followed.options->intake;
    struct event reject;
    event_init_log(&reject, KIND_LOG_REJECT);
    event_set_number(&reject, FIELD_RECORDS, 1);
    event_set(&reject, FIELD_ATTRS, (struct value){ .text = cause, .size = sizeof cause - 1 });
    struct batch *batch = batch_new();
    batch_add(batch, &reject);
    intake->listener->batch_ready(batch, intake->context);
}

/* Opens the files that were created and rotated between two steps, and the compressed copy of one
 * that was not read to its end. */
static void adopt_rotated_files(struct follower *follower)
{
    g_autoptr(GArray) siblings = siblings_list(follower->path);
    for (guint i = 0; i < siblings->len; i++) {
        const struct sibling *sibling = &g_array_index(siblings, struct sibling, i);
        if (!sibling->rotated || find_open_file(follower, &sibling->status) ||
            nanoseconds_of(sibling->status.st_mtim) <= follower->followed.read_until)
            continue;
        const int fd = open(sibling->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        const bool continue_counts = !sibling->compressed && !follower->lost_a_file;
        if (fd >= 0)
            g_ptr_array_add(follower->files, followed_file_new(&follower->followed, fd,
                                                               sibling->path, continue_counts));
        else
            notice(follower, "cannot read %s: %s", sibling->path, g_strerror(errno));
    }
    if (follower->lost_unseen)
        report_lost_file(follower);
    follower->lost_a_file = follower->lost_unseen = false;
}

/* A program that saves by renaming a longer copy over the file has not started a new one. */
static bool continue_in_replacement(struct follower *follower)
{
    struct followed_file *file = follower->current;
    return file && followed_file_is_unlinked(file) && followed_file_move_to(file, follower->path);
}

static void open_path(struct follower *follower)
{
    const int fd = open(follower->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    const int problem = fd < 0 || fstat(fd, &status) != 0 ? errno : 0;
    if (problem && problem != follower->open_errno && !follower->followed.options->once &&
        (problem != ENOENT || follower->files->len == 0))
        notice(follower, "waiting for %s: %s", follower->path, g_strerror(problem));
    const bool newly_missing = problem != follower->open_errno;
    follower->open_errno = problem;

    struct followed_file *known = problem ? NULL : find_open_file(follower, &status);
    if (known || (!problem && continue_in_replacement(follower))) {
        follower->current = known ? known : follower->current;
        close(fd);
        return;
    }
    if (follower->has_history && (!problem || newly_missing))
        adopt_rotated_files(follower);
    follower->has_history = true;
    follower->current = NULL;
    if (!problem && !find_open_file(follower, &status)) {
        follower->current = followed_file_new(&follower->followed, fd, follower->path, true);
        g_ptr_array_add(follower->files, follower->current);
    } else if (fd >= 0) {
        close(fd);
    }
}

/* Called once every file has been read to its end. */
static void close_idle_files(struct follower *follower)
{
    for (guint i = 0; i + 1 < follower->files->len;) {
        const struct followed_file *file = follower->files->pdata[i];
        if (file != follower->current && (followed_file_idle_time(file) > rotated_idle_time ||
                                          follower->files->len > ROTATED_FILES_KEPT + 1))
            close_file(follower, i);
        else
            i++;
    }
}

static bool read_files(struct follower *follower, enum follow_step *step, GError **error)
{
    recover_lost_files(follower);
    open_path(follower);
    *step = FOLLOW_BUSY;
    for (guint i = 0; i < follower->files->len; i++) {
        enum file_step result = FILE_AT_END;
        if (!followed_file_read(follower->files->pdata[i], &result, error))
            return false;
        if (result != FILE_AT_END)
            return true;
    }
    close_idle_files(follower);
    follower->finished = follower->followed.options->once;
    if (follower->finished && follower->current &&
        followed_file_has_partial_event(follower->current))
        notice(follower, "%s ends in an unfinished line, which is left for the next run",
               follower->path);
    *step = follower->finished ? FOLLOW_FINISHED : FOLLOW_IDLE;
    return true;
}

bool follower_step(struct follower *follower, enum follow_step *step, GError **error)
{
    if (follower->pipe)
        return pipe_input_step(follower->pipe, step, error);
    *step = FOLLOW_FINISHED;
    if (!follower->finished && !read_files(follower, step, error))
        return false;
    save(&follower->followed);
    return true;
}

void follower_stop(struct follower *follower)
{
    if (follower->pipe)
        pipe_input_finish(follower->pipe);
}

bool follower_is_pipe(const struct follower *follower)
{
    return follower->pipe != NULL;
}

char **follow_paths(const char *const *operands)
{
    GPtrArray *paths = g_ptr_array_new();
    for (; *operands; operands++) {
        g_autofree char *path =
            strcmp(*operands, "-") == 0 ? g_strdup("-") : g_canonicalize_filename(*operands, NULL);
        if (!g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_free(paths, FALSE);
}

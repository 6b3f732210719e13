/* Each step first opens every file that the path has referred to, and then reads from the oldest
 * that has new data. A rotated file stays open until it has been idle for a while, since the
 * program that logs may not have reopened the path yet. */
#include "collector/follow/follow.h"

#include "collector/follow/follow_file.h"
#include "collector/follow/follow_pipe.h"
#include "collector/follow/follow_rotation.h"

#include <errno.h>
#include <unistd.h>

enum {
    ROTATED_FILES_KEPT = 8,  /* of those that were read to their end */
    DELETED_FILES_KEPT = 64, /* of those that were not, since they still take up the disk */
    INCOMPLETE_SEARCHES_MAX = 5,
};

static const GTimeSpan rotated_idle_time = 10 * G_TIME_SPAN_MINUTE;

struct follower {
    char *path;
    struct pipe_input *pipe; /* for a pipe; the members below are for files */
    struct followed_path followed;
    struct rotation_watch watch;
    bool finished;
};

void follow_notice(const struct follow_options *options, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    options->notice(message, options->intake.context);
}

void follow_report_loss(const struct follow_options *options, const char *name, int64_t since,
                        const char *cause)
{
    follow_notice(options, "%s: %s; recorded a gap", name, cause);
    g_auto(Arena) arena = { 0 };
    const int64_t now = g_get_real_time();
    struct event loss;
    event_init_log(&loss, KIND_LOG_REJECT);
    event_set_number(&loss, FIELD_TIME, CLAMP(since, 0, now));
    event_set_number(&loss, FIELD_UNTIL, MAX(since, now));
    event_append_attr(&loss, "cause", cause, &arena);
    struct batch *batch = batch_new();
    batch_add(batch, &loss);
    options->intake.listener->batch_ready(batch, options->intake.context);
}

void input_position_advance(const struct input_position *position, const struct batch *batch)
{
    if (!position->last_time || intake_batch_is_rejects(batch))
        return;
    struct event last;
    event_init(&last);
    batch_get(batch, batch_count(batch) - 1, &last);
    const int64_t now = g_get_real_time();
    *position->last_time = MIN(event_time(&last), now);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follower_free)

struct follower *follower_new(struct state_db *state, const char *path,
                              const struct follow_options *options, GError **error)
{
    g_autoptr(Follower) follower = g_new0(struct follower, 1);
    follower->path = g_strdup(path);
    struct file_status status;
    if (strcmp(path, "-") == 0 || (file_status_of(path, &status) && !status.is_regular)) {
        follower->pipe = pipe_input_open(state, follower->path, options, error);
        return follower->pipe ? g_steal_pointer(&follower) : NULL;
    }
    followed_path_load(&follower->followed, state, follower->path, options);
    const bool may_be_missing = !options->once || !follower->followed.is_new;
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
    followed_path_clear(&follower->followed);
    g_free(follower->path);
    g_free(follower);
}

static void mark_superseded_files(const struct followed_path *followed)
{
    const bool is_written =
        followed->current && followed_file_identity(followed->current)->seen.size > 0;
    for (guint i = 0; i < followed->files->len; i++) {
        struct followed_file *file = followed->files->pdata[i];
        if (is_written || file == followed->current)
            followed_file_set_superseded(file, file != followed->current);
    }
}

static void limit_deleted_files(const struct followed_path *followed)
{
    unsigned count = 0;
    for (guint i = followed->files->len; i-- > 0;) {
        const struct file_identity *id = followed_file_identity(followed->files->pdata[i]);
        if (id->status.is_unlinked && id->read.size < id->seen.size &&
            ++count > DELETED_FILES_KEPT) {
            followed_path_report_loss(followed, "too many deleted files were waiting to be read");
            followed_file_finish(followed->files->pdata[i]);
        }
    }
}

static void look(struct follower *follower, bool search)
{
    rotation_look(&follower->watch, &follower->followed, search);
    mark_superseded_files(&follower->followed);
    limit_deleted_files(&follower->followed);
}

/* The oldest file that was read to its end and is no longer expected to grow, or NULL. */
static struct followed_file *find_idle_file(const struct followed_path *followed)
{
    for (guint i = 0; i < followed->files->len; i++) {
        struct followed_file *file = followed->files->pdata[i];
        const struct file_identity *id = followed_file_identity(file);
        if (file == followed->current || id->read.size < id->seen.size)
            continue;
        if (followed->files->len > ROTATED_FILES_KEPT + 1 ||
            (id->superseded && followed_file_idle_time(file) > rotated_idle_time))
            return file;
    }
    return NULL;
}

/* Searches first, as a file's copies are easiest to recognise while it is open. */
static bool close_idle_files(struct follower *follower)
{
    if (!find_idle_file(&follower->followed))
        return false;
    look(follower, true);
    for (struct followed_file *file = NULL; (file = find_idle_file(&follower->followed));)
        followed_file_finish(file);
    return true;
}

/* Called once every open file has been read to its end. */
static bool finish_once(struct follower *follower, enum follow_step *step, GError **error)
{
    const struct rotation_watch *watch = &follower->watch;
    const struct followed_path *followed = &follower->followed;
    if (watch->open_errno != 0 && watch->open_errno != ENOENT)
        return fail(error, ERROR_FAILED, "cannot read %s: %s", follower->path,
                    g_strerror(watch->open_errno));
    if (watch->incomplete_searches > INCOMPLETE_SEARCHES_MAX)
        return fail(error, ERROR_FAILED, "cannot open all the rotated files of %s", follower->path);
    if (watch->incomplete_searches > 0)
        return true;
    if (followed->current && followed_file_has_partial_event(followed->current))
        follow_notice(followed->options,
                      "%s ends in an unfinished line, which is left for the next run",
                      follower->path);
    follower->finished = true;
    *step = FOLLOW_FINISHED;
    return true;
}

static bool read_files(struct follower *follower, enum follow_step *step, GError **error)
{
    const struct followed_path *followed = &follower->followed;
    look(follower, false);
    *step = FOLLOW_BUSY;
    for (guint i = 0; i < followed->files->len; i++) {
        enum file_step result = FILE_AT_END;
        if (!followed_file_read(followed->files->pdata[i], &result, error))
            return false;
        if (result == FILE_DONE)
            followed_file_finish(followed->files->pdata[i]);
        if (result != FILE_AT_END)
            return true;
    }
    if (close_idle_files(follower))
        return true;
    *step = FOLLOW_IDLE;
    return !followed->options->once || finish_once(follower, step, error);
}

bool follower_step(struct follower *follower, enum follow_step *step, GError **error)
{
    if (follower->pipe)
        return pipe_input_step(follower->pipe, step, error);
    *step = FOLLOW_FINISHED;
    if (!follower->finished && !read_files(follower, step, error))
        return false;
    followed_path_save(&follower->followed);
    return true;
}

void follower_wait(struct follower *follower)
{
    if (follower->pipe || follower->finished)
        return;
    look(follower, false);
    followed_path_save(&follower->followed);
}

void follower_stop(struct follower *follower)
{
    if (follower->pipe)
        pipe_input_finish(follower->pipe);
}

bool follower_can_wait(const struct follower *follower)
{
    return !follower->pipe || pipe_input_is_file(follower->pipe);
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

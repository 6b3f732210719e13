/* Each step first makes sure that every file that the path has led to has a tail, and then reads
 * from the oldest that has anything new. A rotated file keeps its tail until it has been quiet for
 * a while, since its writer may not have reopened the path yet. */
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

static const GTimeSpan rotated_quiet_time = 10 * G_TIME_SPAN_MINUTE;

struct follower {
    char *path;
    char *key;
    struct pipe_input *pipe; /* or all that follows */
    struct lineage lineage;
    GPtrArray *tails;     /* oldest first */
    struct tail *current; /* the one that the path leads to, or NULL */
    bool has_history;     /* so that files may have come and gone unseen */
    bool lost_a_file;     /* so that a rotated one may repeat what was read */
    bool finished;
    bool lost_unseen; /* the newest file went while no follower ran */
    int open_errno;   /* why the path could not be opened when it was last tried */
};

G_GNUC_PRINTF(2, 3) static void notice(const struct follower *follower, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    const struct follow_options *options = follower->lineage.options;
    options->notice(message, options->intake.context);
}

static void load(struct follower *follower, const struct stat *status)
{
    struct lineage *lineage = &follower->lineage;
    state_run(lineage->state,
              "CREATE TABLE IF NOT EXISTS paths (path PRIMARY KEY, seed, read_until, recent)", "");
    g_autoptr(Rows) rows =
        state_query(lineage->state, "SELECT seed, read_until, recent FROM paths WHERE path = ?",
                    "t", lineage->key);
    follower->has_history = state_next(lineage->state, rows);
    if (follower->has_history) {
        lineage->seed = rows_unsigned(rows, 0);
        lineage->read_until = sqlite3_column_int64(rows, 1);
        recent_ids_decode(&lineage->recent, rows_bytes(rows, 2));
    } else {
        random_fill(&lineage->seed, sizeof lineage->seed);
        lineage->read_until = status ? nanoseconds_of(status->st_mtim) : g_get_real_time() * 1000;
        lineage->changed = true;
    }
    tails_load(lineage, follower->tails);
}

static void save(struct lineage *lineage)
{
    if (!lineage->changed)
        return;
    g_autoptr(GString) recent = g_string_new(NULL);
    recent_ids_encode(&lineage->recent, recent);
    state_run(lineage->state, "REPLACE INTO paths VALUES (?, ?, ?, ?)", "tiib", lineage->key,
              lineage->seed, lineage->read_until, bytes_of(recent));
    lineage->changed = false;
}

static void free_tail(void *tail)
{
    tail_free(tail);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follower_free)

struct follower *follower_new(struct state_file *state, const char *path,
                              const struct follow_options *options, GError **error)
{
    g_autoptr(Follower) follower = g_new0(struct follower, 1);
    follower->path = g_strdup(path);
    follower->tails = g_ptr_array_new_with_free_func(free_tail);
    const struct source_format *format = options->intake.format;
    follower->key =
        g_strdup_printf("%s %s", (format ? format : source_format_default())->name, path);
    follower->lineage =
        (struct lineage){ .state = state, .options = options, .key = follower->key };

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
    g_ptr_array_unref(follower->tails);
    g_free(follower->key);
    g_free(follower->path);
    g_free(follower);
}

static struct tail *tail_on(const struct follower *follower, const struct stat *status)
{
    for (guint i = 0; i < follower->tails->len; i++) {
        if (tail_is_open_on(follower->tails->pdata[i], status))
            return follower->tails->pdata[i];
    }
    return NULL;
}

static void retire(struct follower *follower, guint position)
{
    struct tail *tail = follower->tails->pdata[position];
    tail_retire(tail);
    if (follower->current == tail)
        follower->current = NULL;
    g_ptr_array_remove_index(follower->tails, position);
}

/* The file itself under any name, else a copy of it: the newest, as older ones may start alike. */
static bool relocate(struct follower *follower, struct tail *tail)
{
    g_autoptr(GArray) siblings = siblings_list(follower->path);
    for (int by_inode = 1; by_inode >= 0; by_inode--) {
        for (guint i = siblings->len; i-- > 0;) {
            const struct sibling *sibling = &g_array_index(siblings, struct sibling, i);
            const bool likely = by_inode ? tail_had_inode(tail, &sibling->status) &&
                                               (sibling->related || tail_has_begun(tail))
                                         : sibling->related && tail_has_begun(tail);
            if (likely && !tail_on(follower, &sibling->status) && tail_move_to(tail, sibling->path))
                return true;
        }
    }
    return false;
}

static bool has_compressed_copy(const struct follower *follower, const struct tail *tail)
{
    g_autoptr(GArray) siblings = siblings_list(follower->path);
    for (guint i = siblings->len; i-- > 0;) {
        const struct sibling *sibling = &g_array_index(siblings, struct sibling, i);
        if (nanoseconds_of(sibling->status.st_mtim) < follower->lineage.read_until)
            break;
        if (sibling->rotated && sibling->compressed && tail_is_compressed_in(tail, sibling->path))
            return true;
    }
    return false;
}

static void recover_lost_files(struct follower *follower)
{
    for (guint i = 0; i < follower->tails->len;) {
        struct tail *tail = follower->tails->pdata[i];
        if (!tail_is_lost(tail) || relocate(follower, tail)) {
            i++;
            continue;
        }
        const bool lost = i + 1 == follower->tails->len && !has_compressed_copy(follower, tail);
        if (lost && tail_has_begun(tail))
            notice(follower, "%s was truncated or replaced, and no copy is beside it",
                   follower->path);
        follower->lost_a_file = true;
        follower->lost_unseen |= lost && !tail_was_opened(tail);
        retire(follower, i);
    }
}

/* What was added to a file between the last run and its going is unknown, so coverage must say so.
 */
static void note_lost_file(const struct follower *follower)
{
    static const char cause[] = "cause\0a followed file went before it was read to its end\0";
    const struct intake_options *intake = &follower->lineage.options->intake;
    struct event note;
    event_init_log(&note, KIND_LOG_REJECT);
    event_set_number(&note, FIELD_RECORDS, 1);
    event_set(&note, FIELD_ATTRS, (struct value){ .text = cause, .size = sizeof cause - 1 });
    struct batch *batch = batch_new();
    batch_add(batch, &note);
    intake->listener->batch_ready(batch, intake->context);
}

/* Those that came and went unseen, and the compressed remains of one that was not finished. */
static void adopt_rotated_files(struct follower *follower)
{
    g_autoptr(GArray) siblings = siblings_list(follower->path);
    for (guint i = 0; i < siblings->len; i++) {
        const struct sibling *sibling = &g_array_index(siblings, struct sibling, i);
        if (!sibling->rotated || tail_on(follower, &sibling->status) ||
            nanoseconds_of(sibling->status.st_mtim) <= follower->lineage.read_until)
            continue;
        const int fd = open(sibling->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        const bool count_on = !sibling->compressed && !follower->lost_a_file;
        if (fd >= 0)
            g_ptr_array_add(follower->tails,
                            tail_new(&follower->lineage, fd, sibling->path, count_on));
        else
            notice(follower, "cannot read %s: %s", sibling->path, g_strerror(errno));
    }
    if (follower->lost_unseen)
        note_lost_file(follower);
    follower->lost_a_file = follower->lost_unseen = false;
}

/* A program that saves by renaming a longer copy over the file has not started a new one. */
static bool continue_in_replacement(struct follower *follower)
{
    struct tail *tail = follower->current;
    return tail && tail_is_unlinked(tail) && tail_move_to(tail, follower->path);
}

static void open_path(struct follower *follower)
{
    const int fd = open(follower->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    const int problem = fd < 0 || fstat(fd, &status) != 0 ? errno : 0;
    if (problem && problem != follower->open_errno && !follower->lineage.options->once &&
        (problem != ENOENT || follower->tails->len == 0))
        notice(follower, "waiting for %s: %s", follower->path, g_strerror(problem));
    const bool newly_missing = problem != follower->open_errno;
    follower->open_errno = problem;

    struct tail *known = problem ? NULL : tail_on(follower, &status);
    if (known || (!problem && continue_in_replacement(follower))) {
        follower->current = known ? known : follower->current;
        close(fd);
        return;
    }
    if (follower->has_history && (!problem || newly_missing))
        adopt_rotated_files(follower);
    follower->has_history = true;
    follower->current = NULL;
    if (!problem && !tail_on(follower, &status)) {
        follower->current = tail_new(&follower->lineage, fd, follower->path, true);
        g_ptr_array_add(follower->tails, follower->current);
    } else if (fd >= 0) {
        close(fd);
    }
}

/* Every tail is at its end. */
static void retire_quiet_files(struct follower *follower)
{
    for (guint i = 0; i + 1 < follower->tails->len;) {
        const struct tail *tail = follower->tails->pdata[i];
        if (tail != follower->current && (tail_quiet_time(tail) > rotated_quiet_time ||
                                          follower->tails->len > ROTATED_FILES_KEPT + 1))
            retire(follower, i);
        else
            i++;
    }
}

static bool read_files(struct follower *follower, enum follow_step *step, GError **error)
{
    recover_lost_files(follower);
    open_path(follower);
    *step = FOLLOW_BUSY;
    for (guint i = 0; i < follower->tails->len; i++) {
        enum tail_step result = TAIL_AT_END;
        if (!tail_read(follower->tails->pdata[i], &result, error))
            return false;
        if (result != TAIL_AT_END)
            return true;
    }
    retire_quiet_files(follower);
    follower->finished = follower->lineage.options->once;
    if (follower->finished && follower->current && tail_is_waiting(follower->current))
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
    save(&follower->lineage);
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

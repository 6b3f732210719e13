#include "collector/follow/follow_pipe.h"

#include "collector/file_input.h"
#include "collector/follow/follow_content.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REFILL_MILLISECONDS = 2 /* a pipe holds little: give a busy writer time to fill it again */
};

struct pipe_input {
    const struct follow_options *options;
    struct state_db *state;
    const char *name;
    int64_t last_time; /* of the last event read */
    int fd;
    struct intake *intake; /* NULL after the end */
    char *id;
};

static const char *assign_random_id(const struct event *event G_GNUC_UNUSED, void *context)
{
    struct pipe_input *input = context;
    g_free(input->id);
    input->id = g_uuid_string_random();
    return input->id;
}

static void mark_as_open(const struct pipe_input *input)
{
    state_run(input->state, "REPLACE INTO open_pipes VALUES (?, ?)", "ti", input->name,
              input->last_time);
}

static void report_killed_run(const struct pipe_input *input)
{
    state_run(input->state, "CREATE TABLE IF NOT EXISTS open_pipes (name PRIMARY KEY, last_time)",
              "");
    g_autoptr(Rows) rows = state_query(
        input->state, "SELECT last_time FROM open_pipes WHERE name = ?", "t", input->name);
    if (state_next(input->state, rows))
        follow_report_loss(input->options, input->name, sqlite3_column_int64(rows, 0),
                           "an earlier run was killed while it read a pipe");
}

struct pipe_input *pipe_input_open(struct state_db *state, const char *path,
                                   const struct follow_options *options, GError **error)
{
    const int fd =
        strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        fail_errno(error, "cannot read %s", file_input_name(path));
        return NULL;
    }
    struct pipe_input *input = g_new(struct pipe_input, 1);
    *input = (struct pipe_input){ .options = options,
                                  .state = state,
                                  .name = file_input_name(path),
                                  .last_time = g_get_real_time(),
                                  .fd = fd };
    struct intake_options intake = options->intake;
    if (options->name_piped_events)
        intake.namer = (struct event_namer){ assign_random_id, input };
    input->intake = intake_new(&intake);
    report_killed_run(input);
    mark_as_open(input);
    return input;
}

void pipe_input_free(struct pipe_input *input)
{
    if (!input)
        return;
    close(input->fd);
    intake_free(input->intake);
    g_free(input->id);
    g_free(input);
}

static void update_position(struct pipe_input *input)
{
    *input->options->position =
        (struct input_position){ .name = input->name, .last_time = &input->last_time };
}

static void finish_intake(struct pipe_input *input)
{
    intake_finish(input->intake);
    g_clear_pointer(&input->intake, intake_free);
    state_run(input->state, "DELETE FROM open_pipes WHERE name = ?", "t", input->name);
}

void pipe_input_finish(struct pipe_input *input)
{
    if (!input->intake)
        return;
    update_position(input);
    finish_intake(input);
    int unread = 0;
    if (ioctl(input->fd, FIONREAD, &unread) == 0 && unread != 0)
        follow_report_loss(input->options, input->name, input->last_time,
                           "the run was stopped before it had read all of a pipe");
}

bool pipe_input_is_file(const struct pipe_input *input)
{
    struct stat status;
    return fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode);
}

bool pipe_input_step(struct pipe_input *input, enum follow_step *step, GError **error)
{
    update_position(input);
    g_autofree uint8_t *buffer = g_malloc(FOLLOW_READ_BYTES);
    struct pollfd wanted = { .fd = input->fd, .events = POLLIN };
    const int64_t deadline =
        g_get_monotonic_time() + FOLLOW_POLL_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
    size_t total = 0;
    while (input->intake && total < FOLLOW_READ_BYTES && g_get_monotonic_time() < deadline &&
           poll(&wanted, 1, total > 0 ? REFILL_MILLISECONDS : 0) > 0) {
        const ssize_t size = read(input->fd, buffer, FOLLOW_READ_BYTES);
        if (size < 0 && (errno == EINTR || errno == EAGAIN))
            break;
        if (size < 0)
            return fail_errno(error, "cannot read %s", input->name);
        total += (size_t)size;
        if (size == 0 || !intake_push(input->intake, (struct bytes){ buffer, (size_t)size }))
            finish_intake(input);
    }
    if (input->intake && total > 0) {
        intake_flush(input->intake);
        mark_as_open(input);
    }
    *step = !input->intake ? FOLLOW_FINISHED : total > 0 ? FOLLOW_BUSY : FOLLOW_IDLE;
    return true;
}

#include "collector/follow/follow_pipe.h"

#include "collector/file_input.h"
#include "collector/follow/follow_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    REFILL_MILLISECONDS = 2 /* a pipe holds little: give a busy writer time to fill it again */
};

struct pipe_input {
    const struct follow_options *options;
    const char *name;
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

struct pipe_input *pipe_input_open(const char *path, const struct follow_options *options,
                                   GError **error)
{
    const int fd =
        strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        fail_errno(error, "cannot read %s", file_input_name(path));
        return NULL;
    }
    struct pipe_input *input = g_new(struct pipe_input, 1);
    *input = (struct pipe_input){ .options = options, .name = file_input_name(path), .fd = fd };
    struct intake_options intake = options->intake;
    if (options->name_piped_events)
        intake.namer = (struct event_namer){ assign_random_id, input };
    input->intake = intake_new(&intake);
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

void pipe_input_finish(struct pipe_input *input)
{
    *input->options->position = (struct input_position){ .name = input->name };
    if (input->intake)
        intake_finish(input->intake);
    g_clear_pointer(&input->intake, intake_free);
}

bool pipe_input_step(struct pipe_input *input, enum follow_step *step, GError **error)
{
    *input->options->position = (struct input_position){ .name = input->name };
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
            pipe_input_finish(input);
    }
    if (input->intake)
        intake_flush(input->intake);
    *step = !input->intake ? FOLLOW_FINISHED : total > 0 ? FOLLOW_BUSY : FOLLOW_IDLE;
    return true;
}

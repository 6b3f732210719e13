#include "collector/file_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 << 10,
    LINGER_MILLISECONDS = 100, /* how long a pipe's events wait to be batched */
};

struct input {
    int fd;
    bool is_pipe; /* or anything else whose reads can wait */
    struct intake *intake;
    struct record_dates *dates;
    uint64_t undated_chain;
    int64_t modified;
    int64_t flush_time; /* in milliseconds; 0 when nothing has come since the last flush */
};

static bool is_stdin(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *file_input_name(const char *path)
{
    return is_stdin(path) ? "stdin" : path;
}

uint64_t file_input_size(const char *path)
{
    struct stat status;
    const int result = is_stdin(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status);
    return result == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

static int64_t milliseconds_now(void)
{
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

/* Flushes on a timer rather than when idle, or a steady trickle would never be committed. */
static void await_pipe(struct input *input)
{
    struct pollfd wanted = { .fd = input->fd, .events = POLLIN };
    if (input->flush_time != 0) {
        const int64_t left = input->flush_time - milliseconds_now();
        if (left > 0 && poll(&wanted, 1, (int)left) > 0)
            return;
        intake_flush(input->intake);
    }
    poll(&wanted, 1, -1); /* the read reports any fault */
    input->flush_time = milliseconds_now() + LINGER_MILLISECONDS;
}

static ssize_t read_some(struct input *input, uint8_t *buffer)
{
    ssize_t size = 0;
    do {
        if (input->is_pipe)
            await_pipe(input);
        size = read(input->fd, buffer, READ_SIZE);
    } while (size < 0 && (errno == EINTR || errno == EAGAIN));
    return size;
}

static int64_t assign_time(struct bytes item, void *context)
{
    struct input *input = context;
    return record_dates_find(input->dates, &input->undated_chain, item, 0,
                             input->modified > 0 ? input->modified : g_get_real_time());
}

static bool read_open_file(int fd, const char *path, struct intake_options options,
                           struct record_dates *dates, read_observer *observe, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(error, "cannot read %s", file_input_name(path));
    options.derive_ids = S_ISREG(status.st_mode) && !is_stdin(path);
    struct input input = {
        .fd = fd,
        .is_pipe = !S_ISREG(status.st_mode),
        .dates = dates,
        .modified = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000,
    };
    if (options.derive_ids) /* so that reading the file again gives the same events */
        options.dater = (struct record_dater){ assign_time, &input };
    g_autoptr(Intake) intake = input.intake = intake_new(&options);

    g_autofree uint8_t *buffer = g_malloc(READ_SIZE);
    ssize_t size = 0;
    while ((size = read_some(&input, buffer)) > 0 &&
           intake_push(intake, (struct bytes){ buffer, (size_t)size })) {
        if (!observe((size_t)size, options.context))
            return true;
    }
    if (size < 0) {
        error_set_from_errno(error, "cannot read %s", file_input_name(path));
        intake_flush(intake);
        return false;
    }
    intake_finish(intake);
    return true;
}

bool file_input_read(const char *path, struct intake_options options, struct record_dates *dates,
                     read_observer *observe, GError **error)
{
    if (is_stdin(path))
        return read_open_file(STDIN_FILENO, path, options, dates, observe, error);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot read %s", path);
    const bool ok = read_open_file(fd, path, options, dates, observe, error);
    close(fd);
    return ok;
}

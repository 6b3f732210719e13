#include "collector/server/answer_stream.h"

#include "base/text.h"
#include "collector/remote_query.h"
#include "collector/server/query_process.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    TICK_MILLISECONDS = 200,
    KEEPALIVE_SPAN = G_TIME_SPAN_SECOND,
    /* An answer is held back this much. Most end sooner, and so need only one log.access record. */
    HOLD_BYTES = 1 << 20,
    HOLD_SPAN = 2 * G_TIME_SPAN_SECOND,
    EXIT_FAILED = 3,
};

#define UNRECORDED "the server cannot record this read, and so refuses it"

struct answer_stream {
    const struct remote_query *query;
    struct keyring *keyring;
    struct query_process worker;
    GString *unsent; /* whole frames */
    uint64_t rows;
    int64_t held_since, sent_at; /* on the monotonic clock */
    bool recorded_as_begun;
    bool sent_partial_frame; /* so nothing more can be sent */
    enum read_state state;
    const char *problem; /* why the answer was cut short, for the client */
};

static bool cut_short(struct answer_stream *stream, enum read_state state, const char *problem)
{
    stream->state = state;
    stream->problem = problem;
    return false;
}

static bool check_still_wanted(struct answer_stream *stream)
{
    if (stream->query->service->draining)
        return cut_short(stream, READ_INTERRUPTED, "the server is stopping");
    g_autoptr(GError) error = NULL;
    g_autoptr(Token) token = keyring_find(stream->keyring, stream->query->secret, &error);
    return token || cut_short(stream, READ_REVOKED, "the token is no longer valid");
}

static bool send_frames(struct answer_stream *stream, const GString *frames)
{
    struct pollfd reader = { .fd = stream->query->reader, .events = POLLOUT };
    for (size_t sent = 0; sent < frames->len;) {
        const ssize_t size = write(reader.fd, frames->str + sent, frames->len - sent);
        if (size < 0 && errno != EAGAIN && errno != EINTR)
            return cut_short(stream, READ_ABANDONED, "the client has gone");
        sent += (size_t)MAX(size, 0);
        stream->sent_partial_frame = sent > 0 && sent < frames->len;
        if (size < 0 && poll(&reader, 1, TICK_MILLISECONDS) <= 0 && !check_still_wanted(stream))
            return false;
    }
    stream->sent_at = g_get_monotonic_time();
    return true;
}

/* An empty frame keeps the client from timing out, and shows whether it is still there. */
static bool send_keepalive(struct answer_stream *stream)
{
    g_autoptr(GString) keepalive = g_string_new(NULL);
    frame_append(keepalive, FRAME_KEEPALIVE, NULL, 0);
    return send_frames(stream, keepalive);
}

static bool send_what_is_due(struct answer_stream *stream)
{
    const int64_t now = g_get_monotonic_time();
    const bool holding = !stream->recorded_as_begun && stream->unsent->len < HOLD_BYTES &&
                         now - stream->held_since < HOLD_SPAN;
    if (stream->unsent->len == 0 || holding)
        return now - stream->sent_at < KEEPALIVE_SPAN || send_keepalive(stream);
    if (!stream->recorded_as_begun && !access_record(stream->query, READ_BEGUN, 0))
        return cut_short(stream, READ_FAILED, UNRECORDED);
    stream->recorded_as_begun = true;
    const bool sent = send_frames(stream, stream->unsent);
    g_string_truncate(stream->unsent, 0);
    return sent;
}

static void read_frame(struct answer_stream *stream, int *descriptor, enum frame_type type)
{
    char piece[FRAME_MAX_BYTES];
    const ssize_t size = read(*descriptor, piece, sizeof piece);
    if (size == 0 || (size < 0 && errno != EINTR)) {
        close(*descriptor);
        *descriptor = -1;
    }
    if (size <= 0)
        return;
    if (stream->unsent->len == 0)
        stream->held_since = g_get_monotonic_time();
    frame_append(stream->unsent, type, piece, (size_t)size);
    if (type == FRAME_OUTPUT)
        stream->rows += text_count_lines((struct bytes){ (const uint8_t *)piece, (size_t)size });
}

static bool stream_until_done(struct answer_stream *stream)
{
    while (stream->worker.results >= 0 || stream->worker.diagnostics >= 0) {
        struct pollfd pipes[] = { { .fd = stream->worker.results, .events = POLLIN },
                                  { .fd = stream->worker.diagnostics, .events = POLLIN } };
        poll(pipes, G_N_ELEMENTS(pipes), TICK_MILLISECONDS);
        /* Output first, since a command flushes its results before each diagnostic. */
        if (pipes[0].revents)
            read_frame(stream, &stream->worker.results, FRAME_OUTPUT);
        else if (pipes[1].revents)
            read_frame(stream, &stream->worker.diagnostics, FRAME_DIAGNOSTICS);
        if (!check_still_wanted(stream) || !send_what_is_due(stream))
            return false;
    }
    return true;
}

/* Returns the command's exit status. */
static uint8_t run_command(struct answer_stream *stream)
{
    g_autoptr(GError) error = NULL;
    if (!query_process_start(&stream->worker, stream->query, &error)) {
        service_report(stream->query->service, "warning: cannot run a query: %s", error->message);
        cut_short(stream, READ_FAILED, "the server could not start to answer");
        return EXIT_FAILED;
    }
    const bool is_whole = stream_until_done(stream);
    uint8_t status = EXIT_FAILED;
    const bool exited = query_process_finish(&stream->worker, &status);
    if (is_whole && exited)
        stream->state = status == 0 ? READ_ANSWERED : READ_FAILED;
    else if (is_whole && check_still_wanted(stream))
        cut_short(stream, READ_FAILED, "the query was killed on the server");
    return status;
}

void answer_stream_run(const struct remote_query *query)
{
    g_autoptr(Keyring) keyring = keyring_new(query->service->options.folder);
    g_autoptr(GString) unsent = g_string_new(NULL);
    struct answer_stream stream = {
        .query = query, .keyring = keyring, .unsent = unsent, .sent_at = g_get_monotonic_time()
    };
    uint8_t status = run_command(&stream);
    const bool withheld = stream.problem && !stream.recorded_as_begun;
    if (!access_record(query, stream.state, withheld ? 0 : stream.rows))
        stream.problem = UNRECORDED;
    if (stream.problem) {
        g_autofree char *line = g_strdup_printf("aalog: %s\n", stream.problem);
        frame_append(g_string_truncate(unsent, 0), FRAME_DIAGNOSTICS, line, strlen(line));
        status = EXIT_FAILED;
    }
    frame_append(unsent, FRAME_STATUS, &status, sizeof status);
    if (!stream.sent_partial_frame)
        send_frames(&stream, unsent);
}

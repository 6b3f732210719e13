/* Each job has one answer. Both cross a socket as frames:
 *
 *     u8 job or verdict | le32 size | line or text */
#include "enforce/mcp/mcp_worker.h"

#include "enforce/child_process.h"
#include "enforce/mcp/byte_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 5,
    BACKLOG_MAX_BYTES = 64 << 20, /* with more than this unsent, a job is lost */
};

struct mcp_worker {
    const struct mcp_options *options;
    int stop;
    pid_t pid;
    int socket; /* negative while there is no process */
    struct byte_queue jobs, answers;
    size_t owed;        /* answers */
    int64_t owed_since; /* by the wall clock, as the next is */
    int64_t lost_since; /* the start of a gap that is yet to be recorded, or 0 */
    bool is_behind, has_lost, is_outdated;
    enum mcp_verdict verdict; /* the last answer */
    GString *text;
};

struct frame {
    uint8_t type;
    struct bytes body;
};

static bool frame_put(struct byte_queue *queue, struct frame frame)
{
    const uint32_t size = GUINT32_TO_LE((uint32_t)frame.body.size);
    if (!byte_queue_reserve(queue, HEAD_BYTES + frame.body.size))
        return false;
    byte_queue_put(queue, (struct bytes){ &frame.type, 1 });
    byte_queue_put(queue, (struct bytes){ (const uint8_t *)&size, sizeof size });
    byte_queue_put(queue, frame.body);
    return true;
}

static bool frame_peek(const struct byte_queue *queue, struct frame *frame)
{
    struct cursor in = cursor_over(byte_queue_peek(queue));
    frame->type = cursor_u8(&in);
    frame->body = cursor_bytes(&in, cursor_le32(&in));
    return !in.failed;
}

static bool run_job(struct mcp *mcp, struct frame job, GString *text, bool *passes, GError **error)
{
    struct cursor in = cursor_over(job.body);
    switch ((enum mcp_job)job.type) {
    case JOB_BEGIN:
        return mcp_begin(mcp, error);
    case JOB_FROM_CLIENT:
        return mcp_from_client(mcp, job.body, NULL, text, passes, error);
    case JOB_REFUSED:
        return mcp_from_client(mcp, job.body, GATE_TROUBLE, text, passes, error);
    case JOB_FROM_SERVER:
        return mcp_from_server(mcp, job.body, text, passes, error);
    case JOB_RETRACT:
        mcp_retract(mcp);
        return true;
    case JOB_GAP:
        return mcp_note_gap(mcp, (int64_t)cursor_le64(&in), error);
    case JOB_TOOLS:
        mcp_set_tools(mcp, job.body);
        return true;
    case JOB_CHOOSE_TOOLS:
        mcp_set_tools(mcp, job.body);
        *passes = mcp_choose_tools(mcp, text);
        return true;
    case JOB_REVIEW_TOOLS:
        mcp_set_tools(mcp, job.body);
        *passes = !mcp_tools_are_outdated(mcp);
        return true;
    }
    g_assert_not_reached();
}

static void answer_job(struct mcp *mcp, struct frame job, int socket)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    bool passes = true;
    const bool is_done = run_job(mcp, job, text, &passes, &error);
    const enum mcp_verdict objection = job.type == JOB_REVIEW_TOOLS ? MCP_OUTDATED : MCP_REPLACE;
    enum mcp_verdict verdict = passes ? MCP_PASS : objection;
    if (!is_done) {
        verdict = error_is(error, ERROR_USAGE) ? MCP_MISUSED : MCP_FAILED;
        g_string_assign(text, error->message);
    }
    struct byte_queue answer = { 0 };
    if (!frame_put(&answer, (struct frame){ (uint8_t)verdict, bytes_of(text) }))
        exit(EXIT_FAILURE);
    while (byte_queue_size(&answer) > 0 &&
           !transfer_has_failed(byte_queue_write(&answer, socket, SIZE_MAX)))
        continue;
    byte_queue_clear(&answer);
}

/* Keeps no stream of the client or the server open, since each waits for the other's end. */
static int keep_only(int socket)
{
    const int kept = STDERR_FILENO + 1;
    const int nowhere = open("/dev/null", O_RDWR);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    dup2(socket, kept);
    close_range(kept + 1, UINT_MAX, 0);
    return kept;
}

G_NORETURN static void run_worker(const struct mcp_options *options, int socket)
{
    /* The proxy stops on these, and then the task's end has yet to be recorded. */
    (void)signal(SIGHUP, SIG_IGN);
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    child_outlive_parent();
    struct mcp *mcp = mcp_new(options);
    struct byte_queue jobs = { 0 };
    ssize_t size = 0;
    while (!transfer_has_failed(size = byte_queue_read(&jobs, socket)))
        for (struct frame job; frame_peek(&jobs, &job);) {
            answer_job(mcp, job, socket);
            byte_queue_drop(&jobs, HEAD_BYTES + job.body.size);
        }
    if (size < 0 && errno == ENOMEM)
        exit(EXIT_FAILURE);
    byte_queue_clear(&jobs);
    exit(mcp_end(mcp) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void note_loss(struct mcp_worker *worker, int64_t since)
{
    worker->lost_since = worker->lost_since ? MIN(worker->lost_since, since) : since;
    worker->has_lost = true;
}

static void note_failure(struct mcp_worker *worker, const char *cause)
{
    note_loss(worker, worker->owed > 0 ? worker->owed_since : g_get_real_time());
    worker->verdict = MCP_FAILED;
    g_string_assign(worker->text, cause);
}

static bool start_process(struct mcp_worker *worker)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    worker->pid = child_fork();
    if (worker->pid == 0)
        run_worker(worker->options, keep_only(ends[1]));
    close(ends[1]);
    if (worker->pid < 0) {
        close(ends[0]);
        return false;
    }
    worker->socket = ends[0];
    fcntl(worker->socket, F_SETFL, O_NONBLOCK);
    return true;
}

static void reap_process(struct mcp_worker *worker)
{
    int status = 0;
    close(worker->socket);
    worker->socket = -1;
    waitpid(worker->pid, &status, 0);
    if (worker->owed > 0 || status != 0)
        note_failure(worker, "the process that decides and records has died");
    byte_queue_clear(&worker->jobs);
    byte_queue_clear(&worker->answers);
    worker->owed = 0;
    worker->is_behind = false;
}

struct mcp_worker *mcp_worker_new(const struct mcp_options *options, int stop)
{
    const struct mcp_worker worker = { options, stop, .socket = -1, .text = g_string_new(NULL) };
    return g_memdup2(&worker, sizeof worker);
}

static bool queue_job(struct mcp_worker *worker, enum mcp_job job, struct bytes body)
{
    if (byte_queue_size(&worker->jobs) > BACKLOG_MAX_BYTES ||
        !frame_put(&worker->jobs, (struct frame){ (uint8_t)job, body }))
        return false;
    if (worker->owed++ == 0)
        worker->owed_since = g_get_real_time();
    return true;
}

static bool prepare_process(struct mcp_worker *worker)
{
    if (worker->socket < 0 && !start_process(worker))
        return false;
    const uint64_t since = GUINT64_TO_LE((uint64_t)worker->lost_since);
    if (since && worker->owed == 0 &&
        queue_job(worker, JOB_GAP, (struct bytes){ (const uint8_t *)&since, sizeof since })) {
        worker->owed_since = worker->lost_since; /* in case this job fails too */
        worker->lost_since = 0;
    }
    return true;
}

static bool post(struct mcp_worker *worker, enum mcp_job job, struct bytes line)
{
    if (prepare_process(worker) && queue_job(worker, job, line))
        return true;
    note_failure(worker, "there is not enough memory to decide and record a message");
    return false;
}

void mcp_worker_post(struct mcp_worker *worker, enum mcp_job job, struct bytes line)
{
    post(worker, job, line);
}

bool mcp_worker_is_behind(const struct mcp_worker *worker)
{
    return worker->is_behind;
}

bool mcp_worker_is_idle(const struct mcp_worker *worker)
{
    return worker->owed == 0;
}

bool mcp_worker_take_outdated(struct mcp_worker *worker)
{
    const bool is_outdated = worker->is_outdated;
    worker->is_outdated = false;
    return is_outdated;
}

struct pollfd mcp_worker_events(const struct mcp_worker *worker)
{
    return (struct pollfd){ .fd = worker->socket,
                            .events = byte_queue_size(&worker->jobs) ? POLLIN | POLLOUT : POLLIN };
}

void mcp_worker_transfer(struct mcp_worker *worker)
{
    if (worker->socket < 0)
        return;
    if (byte_queue_size(&worker->jobs) > 0)
        byte_queue_write(&worker->jobs, worker->socket, SIZE_MAX);
    if (transfer_has_failed(byte_queue_read(&worker->answers, worker->socket))) {
        kill(worker->pid, SIGKILL);
        reap_process(worker);
    }
    for (struct frame answer; frame_peek(&worker->answers, &answer);) {
        worker->verdict = answer.type;
        put_bytes(g_string_truncate(worker->text, 0), answer.body.at, answer.body.size);
        byte_queue_drop(&worker->answers, HEAD_BYTES + answer.body.size);
        if (worker->verdict == MCP_FAILED || worker->verdict == MCP_MISUSED)
            note_loss(worker, worker->owed_since);
        worker->is_outdated |= worker->verdict == MCP_OUTDATED;
        worker->is_behind &= --worker->owed > 0;
    }
}

/* One round of waiting. False once the time is up, or `stop` is readable. */
static bool wait_and_transfer(struct mcp_worker *worker, int64_t deadline, int stop)
{
    struct pollfd watched[] = { mcp_worker_events(worker), { .fd = stop, .events = POLLIN } };
    const int64_t left = deadline - g_get_monotonic_time();
    if (left <= 0)
        return false;
    poll(watched, G_N_ELEMENTS(watched), (int)(left / G_TIME_SPAN_MILLISECOND) + 1);
    if (watched[0].revents)
        mcp_worker_transfer(worker);
    return !watched[1].revents;
}

enum mcp_verdict mcp_worker_ask(struct mcp_worker *worker, enum mcp_job job, struct bytes line,
                                int64_t deadline, GString *text)
{
    if (post(worker, job, line)) {
        while (worker->owed > 0 && wait_and_transfer(worker, deadline, worker->stop))
            continue;
        worker->is_behind = worker->owed > 0;
        if (worker->is_behind)
            return MCP_LATE;
    }
    put_bytes(g_string_truncate(text, 0), worker->text->str, worker->text->len);
    return worker->verdict;
}

bool mcp_worker_finish(struct mcp_worker *worker, GError **error)
{
    /* One that has kept a call waiting already is left to finish by itself. */
    const int64_t deadline =
        g_get_monotonic_time() + (worker->is_behind ? G_TIME_SPAN_SECOND / 2 : GATE_DEADLINE);
    if (!prepare_process(worker))
        worker->has_lost = true;
    while (worker->socket >= 0) {
        if (byte_queue_size(&worker->jobs) == 0)
            shutdown(worker->socket, SHUT_WR);
        if (!wait_and_transfer(worker, deadline, -1))
            break;
    }
    const bool is_waiting = worker->socket >= 0;
    const bool has_lost = worker->has_lost || byte_queue_size(&worker->jobs) > 0;
    if (is_waiting)
        close(worker->socket);
    byte_queue_clear(&worker->jobs);
    byte_queue_clear(&worker->answers);
    g_string_free(worker->text, true);
    g_free(worker);
    if (has_lost)
        return fail(error, ERROR_FAILED, "not every message of this run could be recorded");
    return !is_waiting || fail(error, ERROR_FAILED,
                               "the log is busy; the last records will be stored when it is free");
}

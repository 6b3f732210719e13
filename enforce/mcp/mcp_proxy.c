/* Each direction has a thread, so that neither side can stall the other by not reading. */
#include "enforce/mcp/mcp_proxy.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    LINE_MAX_BYTES = 256 << 20,
    POLL_MILLISECONDS = 50,
};

/* How long a server has to go by itself, and then to heed SIGTERM. */
static const GTimeSpan grace = 10 * G_TIME_SPAN_SECOND;

struct mcp_proxy {
    const struct mcp_proxy_options *options;
    int to_server, from_server;
    GPid server;
    GMutex client_lock;             /* lines to the client must not mix */
    _Atomic int64_t client_left_at; /* 0 while it is there */
    atomic_bool over, oversized;
    bool signalled;
};

struct message_reader {
    int fd;
    GString *buffer;
    size_t start, searched;
    bool (*should_stop)(struct mcp_proxy *proxy);
};

static bool fill(struct mcp_proxy *proxy, struct message_reader *reader)
{
    g_string_erase(reader->buffer, 0, (gssize)reader->start);
    reader->searched -= reader->start;
    reader->start = 0;
    const size_t held = reader->buffer->len;
    if (held > LINE_MAX_BYTES)
        proxy->oversized = true;
    while (held <= LINE_MAX_BYTES && !reader->should_stop(proxy)) {
        if (poll(&(struct pollfd){ .fd = reader->fd, .events = POLLIN }, 1, POLL_MILLISECONDS) <= 0)
            continue;
        const ssize_t size = read(reader->fd, put_space(reader->buffer, READ_BYTES), READ_BYTES);
        g_string_truncate(reader->buffer, held + (size_t)MAX(size, 0));
        if (size >= 0 || (errno != EINTR && errno != EAGAIN))
            return size > 0;
    }
    g_string_truncate(reader->buffer, 0);
    reader->searched = 0;
    return false;
}

/* The line has its end, unless it is the last. It is empty when there are no more. */
static struct bytes next_line(struct mcp_proxy *proxy, struct message_reader *reader)
{
    const GString *buffer = reader->buffer;
    const char *end = NULL;
    while (!(end = memchr(buffer->str + reader->searched, '\n', buffer->len - reader->searched))) {
        reader->searched = buffer->len;
        if (!fill(proxy, reader))
            break;
    }
    const size_t start = reader->start;
    reader->start = reader->searched = end ? (size_t)(end + 1 - buffer->str) : buffer->len;
    return (struct bytes){ bytes_of(buffer).at + start, reader->start - start };
}

static bool write_all(int fd, struct bytes line)
{
    for (struct cursor out = cursor_over(line); out.left > 0;) {
        const ssize_t size = write(fd, out.at, out.left);
        if (size < 0 && errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (size < 0 && errno != EINTR)
            return false;
        cursor_bytes(&out, (size_t)MAX(size, 0));
    }
    return true;
}

static void tell_client(struct mcp_proxy *proxy, struct bytes line)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&proxy->client_lock);
    write_all(proxy->options->to_client, line);
}

static bool client_is_done(struct mcp_proxy *proxy)
{
    return proxy->over || proxy->options->stopping();
}

static void *carry_requests(void *context)
{
    struct mcp_proxy *proxy = context;
    g_autoptr(GString) buffer = g_string_new(NULL);
    g_autoptr(GString) reply = g_string_new(NULL);
    struct message_reader reader = { proxy->options->from_client, buffer,
                                     .should_stop = client_is_done };
    for (struct bytes line; (line = next_line(proxy, &reader)).size > 0;) {
        if (!mcp_from_client(proxy->options->mcp, line, g_string_truncate(reply, 0)))
            tell_client(proxy, bytes_of(reply));
        else if (!write_all(proxy->to_server, line))
            break;
    }
    close(proxy->to_server);
    proxy->client_left_at = g_get_monotonic_time();
    return NULL;
}

static bool server_is_overdue(struct mcp_proxy *proxy)
{
    const int64_t left_at = proxy->client_left_at;
    const GTimeSpan waited = left_at ? g_get_monotonic_time() - left_at : 0;
    if (!proxy->signalled && (waited > grace || proxy->options->stopping())) {
        proxy->signalled = true;
        kill(proxy->server, SIGTERM);
    }
    return waited > 2 * grace;
}

static void carry_responses(struct mcp_proxy *proxy)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    struct message_reader reader = { proxy->from_server, buffer, .should_stop = server_is_overdue };
    for (struct bytes line; (line = next_line(proxy, &reader)).size > 0;) {
        mcp_from_server(proxy->options->mcp, line);
        tell_client(proxy, line);
    }
}

static int await_server(struct mcp_proxy *proxy)
{
    int status = 0;
    while (waitpid(proxy->server, &status, WNOHANG) == 0) {
        if (server_is_overdue(proxy))
            kill(proxy->server, SIGKILL);
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return status;
}

static void restore_process(gpointer options)
{
    umask(((const struct mcp_proxy_options *)options)->umask);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
}

bool mcp_proxy_run(const struct mcp_proxy_options *options, GError **error)
{
    struct mcp_proxy proxy = { .options = options };
    /* With the token, a server could write its own record. */
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "AALOG_TOKEN");
    if (!g_spawn_async_with_pipes(NULL, (char **)options->command, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, restore_process,
                                  (gpointer)options, &proxy.server, &proxy.to_server,
                                  &proxy.from_server, NULL, error))
        return false;
    g_mutex_init(&proxy.client_lock);
    GThread *requests = g_thread_new("requests", carry_requests, &proxy);
    carry_responses(&proxy);
    proxy.over = true;
    close(proxy.from_server);
    const int status = await_server(&proxy);
    g_thread_join(requests);
    g_mutex_clear(&proxy.client_lock);
    if (proxy.oversized)
        return fail(error, ERROR_FAILED, "a message is over %d MiB", LINE_MAX_BYTES >> 20);
    return proxy.signalled || g_spawn_check_wait_status(status, error) ||
           fail_within(error, "the server: ");
}

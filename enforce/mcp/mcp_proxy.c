/* One loop serves both directions and never blocks on either, so that neither side can stall the
 * other by not reading. */
#include "enforce/mcp/mcp_proxy.h"

#include "enforce/child_process.h"
#include "enforce/mcp/byte_queue.h"
#include "enforce/mcp/mcp_message.h"
#include "enforce/mcp/mcp_server.h"
#include "enforce/mcp/mcp_worker.h"
#include "enforce/mcp/strict_relay.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    LINE_MAX_BYTES = 256 << 20,
    CHECKED_MAX_BYTES = 1 << 20, /* checking a line takes memory, so a longer one is the worker's */
    REPLIES_MAX_BYTES = 1 << 20,
    TICK_MILLISECONDS = 50,
    STRICT_TICK_MILLISECONDS = 500,
};

/* How long a server has to go by itself once the client has, with and without requests to answer.
 */
static const GTimeSpan busy_grace = 10 * G_TIME_SPAN_SECOND;
static const GTimeSpan idle_grace = 3 * G_TIME_SPAN_SECOND;

/* An answer that takes less than this shows that the worker waits for nothing. */
static const GTimeSpan prompt_answer = G_TIME_SPAN_SECOND;

/* One direction. A descriptor is negative once it is of no more use. */
struct relay {
    int from, to;
    struct byte_queue lines;
    size_t searched; /* for the first line's end */
    size_t passing;  /* how much of the first line has yet to be written */
};

struct proxy {
    const struct mcp_proxy_options *options;
    bool enforce;
    struct mcp_worker *worker;
    struct mcp_server server;
    struct relay requests, responses;
    struct byte_queue replies;   /* our own lines to the client */
    struct strict_relay *strict; /* or NULL */
    struct byte_queue fetches;   /* its lines to the server */
    GString *text;
    int signals;
    bool is_stopping, has_client_left, is_failing;
    size_t unanswered;
    int64_t term_time; /* when the server gets SIGTERM */
    /* Since when lines may have been waiting for the worker, or 0. Those that came behind a slow
     * one share its deadline. */
    int64_t waiting_since;
    GError *error;
};

static bool has_input(const struct relay *relay, size_t taken)
{
    int unread = 0;
    return byte_queue_size(&relay->lines) > taken ||
           (ioctl(relay->from, FIONREAD, &unread) == 0 && unread > 0);
}

/* Call it before the client can see an answer, and so before it can send the next call. */
static void note_if_idle(struct proxy *proxy)
{
    if (proxy->waiting_since && !has_input(&proxy->requests, proxy->requests.passing) &&
        !has_input(&proxy->responses, proxy->responses.passing))
        proxy->waiting_since = 0;
}

static bool is_out_of_time(const struct proxy *proxy)
{
    return proxy->waiting_since && g_get_monotonic_time() >= proxy->waiting_since + GATE_DEADLINE;
}

/* Trouble is told once, until it is over. */
static void report(struct proxy *proxy, enum mcp_verdict verdict)
{
    const struct gate_options *gate = &proxy->options->mcp.gate;
    if (verdict > MCP_REPLACE && !proxy->is_failing)
        gate->notice(verdict == MCP_LATE ? "the log or the collector did not answer in time"
                                         : proxy->text->str,
                     gate->context);
    proxy->is_failing = verdict > MCP_REPLACE;
}

static enum mcp_verdict ask(struct proxy *proxy, enum mcp_job job, struct bytes line)
{
    const int64_t start = g_get_monotonic_time();
    proxy->waiting_since = proxy->waiting_since ? proxy->waiting_since : start;
    const enum mcp_verdict verdict =
        mcp_worker_ask(proxy->worker, job, line, proxy->waiting_since + GATE_DEADLINE, proxy->text);
    if (verdict != MCP_LATE && g_get_monotonic_time() - start < prompt_answer)
        proxy->waiting_since = 0;
    return verdict;
}

/* For a line that passes whatever happens. It waits for its record, unless the worker is behind. */
static void record(struct proxy *proxy, enum mcp_job job, struct bytes line)
{
    if (mcp_worker_is_behind(proxy->worker))
        mcp_worker_post(proxy->worker, job, line);
    else
        report(proxy, ask(proxy, job, line));
}

static bool is_plain(struct bytes line)
{
    const struct node message = mcp_message_of(line);
    if (line.size > CHECKED_MAX_BYTES || mcp_needs_decision(message))
        return false;
    g_autofree char *ambiguity = mcp_find_ambiguity(line);
    return !ambiguity;
}

static bool decide_request(struct proxy *proxy, struct bytes line)
{
    enum mcp_verdict verdict = MCP_LATE;
    if (is_out_of_time(proxy) && mcp_worker_is_behind(proxy->worker)) {
        mcp_worker_post(proxy->worker, JOB_REFUSED, line);
    } else if ((verdict = ask(proxy, JOB_FROM_CLIENT, line)) == MCP_LATE) {
        mcp_worker_post(proxy->worker, JOB_RETRACT, (struct bytes){ 0 });
    }
    report(proxy, verdict);
    if (verdict > MCP_REPLACE) {
        g_autofree char *cause = g_utf8_make_valid(verdict == MCP_LATE ? "" : proxy->text->str, -1);
        g_autofree char *why =
            g_strconcat(GATE_TROUBLE_REFUSAL, *cause ? " Cause: " : "", cause, NULL);
        mcp_put_denial(g_string_truncate(proxy->text, 0), mcp_message_of(line), why);
    }
    return verdict == MCP_PASS;
}

/* Whether the line passes. If not, `text` goes to the client. The same holds for the next. */
static bool take_request(struct proxy *proxy, struct bytes line)
{
    if (proxy->strict && strict_relay_refuses(proxy->strict, line, proxy->text))
        return false;
    if (is_plain(line))
        mcp_worker_post(proxy->worker, JOB_FROM_CLIENT, line);
    else if (!proxy->enforce)
        record(proxy, JOB_FROM_CLIENT, line);
    else if (!decide_request(proxy, line))
        return false;
    if (proxy->strict)
        strict_relay_note_request(proxy->strict, line);
    proxy->unanswered += mcp_is_request(mcp_message_of(line));
    return true;
}

static void note_found(struct node uri G_GNUC_UNUSED, void *found)
{
    *(bool *)found = true;
}

/* A resource's content may turn the ratchet, which must be on disk before the model sees it. */
static bool take_response(struct proxy *proxy, struct bytes line)
{
    const struct node message = mcp_message_of(line);
    const bool is_response = mcp_is_response(message);
    proxy->unanswered -= is_response && proxy->unanswered > 0;
    bool embeds = proxy->enforce && node_type(message) == NODE_ARRAY;
    if (proxy->enforce)
        mcp_visit_embedded(message, note_found, &embeds);
    if (!embeds) {
        record(proxy, JOB_FROM_SERVER, line);
        return true;
    }
    const enum mcp_verdict verdict = ask(proxy, JOB_FROM_SERVER, line);
    report(proxy, verdict);
    if (verdict > MCP_REPLACE)
        g_string_truncate(proxy->text, 0);
    if (verdict > MCP_REPLACE && is_response)
        mcp_put_error(proxy->text, message, MCP_DENIED,
                      "Withheld by aalog: the call ran, but its result could not be recorded.");
    return verdict == MCP_PASS;
}

static bool take_strict_response(struct proxy *proxy, struct bytes line)
{
    g_string_truncate(proxy->text, 0);
    return strict_relay_note_answer(proxy->strict, line) && take_response(proxy, line) &&
           strict_relay_passes(proxy->strict, line, proxy->text);
}

static void close_input(struct relay *relay)
{
    relay->from = -1;
    relay->searched = relay->passing = 0;
    byte_queue_clear(&relay->lines);
}

static void give_up(struct proxy *proxy, const char *cause)
{
    if (!proxy->error)
        fail(&proxy->error, ERROR_FAILED, "%s", cause);
    close_input(&proxy->requests);
}

static void tell_client(struct proxy *proxy, struct bytes line)
{
    if (byte_queue_reserve(&proxy->replies, line.size))
        byte_queue_put(&proxy->replies, line);
    else
        give_up(proxy, "out of memory");
}

/* The line has its end, unless it is the last. It is empty if no whole line has come. */
static struct bytes first_line(struct relay *relay)
{
    const struct bytes held = byte_queue_peek(&relay->lines);
    const uint8_t *end = memchr(held.at + relay->searched, '\n', held.size - relay->searched);
    relay->searched = end || relay->from < 0 ? 0 : held.size;
    if (end)
        return (struct bytes){ held.at, (size_t)(end + 1 - held.at) };
    return (struct bytes){ held.at, relay->from < 0 ? held.size : 0 };
}

static bool is_fetching(const struct proxy *proxy)
{
    return proxy->strict && strict_relay_is_fetching(proxy->strict);
}

/* Whether the relay has a use for another line. */
static bool is_ready(const struct proxy *proxy, const struct relay *relay)
{
    if (relay == &proxy->requests && (is_fetching(proxy) || byte_queue_size(&proxy->fetches) > 0))
        return false;
    const size_t allowed = relay == &proxy->requests ? REPLIES_MAX_BYTES : 0;
    return relay->passing == 0 && byte_queue_size(&proxy->replies) <= allowed;
}

static bool take_line(struct proxy *proxy, struct relay *relay,
                      bool (*take)(struct proxy *proxy, struct bytes line))
{
    const struct bytes line = is_ready(proxy, relay) ? first_line(relay) : (struct bytes){ 0 };
    if (line.size == 0)
        return false;
    if (relay == &proxy->requests && proxy->strict && strict_relay_holds(proxy->strict, line))
        return true;
    relay->passing = line.size;
    const bool passes = take(proxy, line);
    note_if_idle(proxy);
    if (!passes) {
        relay->passing = 0;
        byte_queue_drop(&relay->lines, line.size);
        tell_client(proxy, bytes_of(proxy->text));
    }
    return true;
}

/* The line cannot be passed on, and so nothing after it can. */
static void refuse_oversized(struct proxy *proxy, struct relay *relay, const char *cause)
{
    const struct bytes held = byte_queue_peek(&relay->lines);
    const struct node head =
        mcp_message_of((struct bytes){ held.at, MIN(held.size, CHECKED_MAX_BYTES) });
    mcp_put_error(g_string_truncate(proxy->text, 0), head, MCP_DENIED, cause);
    close_input(relay);
    tell_client(proxy, bytes_of(proxy->text));
    give_up(proxy, cause);
}

static void read_lines(struct proxy *proxy, struct relay *relay)
{
    const ssize_t size = byte_queue_read(&relay->lines, relay->from);
    if (size < 0 && errno == ENOMEM)
        refuse_oversized(proxy, relay, "there is not enough memory for a message");
    else if (relay->searched > LINE_MAX_BYTES)
        refuse_oversized(proxy, relay, "a message is over 256 MiB");
    else if (transfer_has_failed(size))
        relay->from = -1;
}

static void start_grace(struct proxy *proxy)
{
    const bool is_busy = proxy->unanswered > 0 || is_fetching(proxy);
    if (!proxy->is_stopping && !proxy->server.is_signalled)
        proxy->term_time = g_get_monotonic_time() + (is_busy ? busy_grace : idle_grace);
}

static void write_to_server(struct proxy *proxy)
{
    struct relay *requests = &proxy->requests;
    const bool is_fetch = requests->passing == 0;
    const ssize_t size = is_fetch
                             ? byte_queue_write(&proxy->fetches, requests->to, SIZE_MAX)
                             : byte_queue_write(&requests->lines, requests->to, requests->passing);
    if (transfer_has_failed(size))
        close_input(requests);
    else if (!is_fetch)
        requests->passing -= (size_t)MAX(size, 0);
}

/* The descriptor is shared, so it stays blocking; poll() promises room for PIPE_BUF bytes. */
static void write_to_client(struct proxy *proxy)
{
    struct relay *responses = &proxy->responses;
    const bool is_reply = responses->passing == 0;
    const ssize_t size = is_reply ? byte_queue_write(&proxy->replies, responses->to, PIPE_BUF)
                                  : byte_queue_write(&responses->lines, responses->to,
                                                     MIN(responses->passing, PIPE_BUF));
    if (transfer_has_failed(size)) {
        responses->to = -1;
        close_input(&proxy->requests);
    } else if (!is_reply) {
        responses->passing -= (size_t)MAX(size, 0);
    }
}

static bool has_output(const struct proxy *proxy)
{
    return proxy->responses.passing > 0 || byte_queue_size(&proxy->replies) > 0;
}

static bool is_drained(const struct relay *relay)
{
    return relay->from < 0 && byte_queue_size(&relay->lines) == 0;
}

/* The steps of leaving: the server's input closes, it gets SIGTERM, and it is no longer heard. */
static void wind_down(struct proxy *proxy)
{
    if (is_drained(&proxy->requests) && proxy->requests.to >= 0) {
        close(proxy->requests.to);
        proxy->requests.to = -1;
        start_grace(proxy);
    }
    const int64_t overdue = g_get_monotonic_time() - proxy->term_time;
    if (overdue >= 0)
        mcp_server_terminate(&proxy->server);
    if (overdue >= MCP_SERVER_TERM_GRACE) {
        close_input(&proxy->requests);
        proxy->responses.from = -1;
        proxy->responses.to = proxy->is_stopping ? -1 : proxy->responses.to;
    }
    if (proxy->responses.to < 0) {
        byte_queue_drop(&proxy->responses.lines, proxy->responses.passing);
        proxy->responses.passing = 0;
        byte_queue_clear(&proxy->replies);
    }
}

static void stop(struct proxy *proxy)
{
    struct signalfd_siginfo received;
    proxy->is_stopping = read(proxy->signals, &received, sizeof received) > 0;
    proxy->term_time = MIN(proxy->term_time, g_get_monotonic_time());
    close_input(&proxy->requests);
}

static bool wants_input(const struct relay *relay)
{
    return relay->searched == byte_queue_size(&relay->lines);
}

static struct pollfd watch(bool is_wanted, int fd, short events)
{
    return (struct pollfd){ .fd = is_wanted ? fd : -1, .events = events };
}

/* With `has_lines`, a relay may hold a whole line already: so it does not wait. */
static void transfer(struct proxy *proxy, bool has_lines)
{
    struct relay *requests = &proxy->requests;
    struct relay *responses = &proxy->responses;
    enum {
        FROM_CLIENT,
        FROM_SERVER,
        TO_CLIENT,
        TO_SERVER,
        HANG_UP,
        WORKER,
        SIGNALS
    };
    struct pollfd watched[] = {
        [FROM_CLIENT] = watch(wants_input(requests), requests->from, POLLIN),
        [FROM_SERVER] = watch(wants_input(responses), responses->from, POLLIN),
        [TO_CLIENT] = watch(has_output(proxy), responses->to, POLLOUT),
        [TO_SERVER] =
            watch(requests->passing + byte_queue_size(&proxy->fetches) > 0, requests->to, POLLOUT),
        [HANG_UP] = watch(!proxy->has_client_left, proxy->options->from_client, POLLRDHUP),
        [WORKER] = mcp_worker_events(proxy->worker),
        [SIGNALS] = watch(!proxy->is_stopping, proxy->signals, POLLIN),
    };
    const int idle = proxy->strict ? STRICT_TICK_MILLISECONDS : -1;
    const int patience = proxy->term_time == INT64_MAX ? idle : TICK_MILLISECONDS;
    const int64_t start = g_get_monotonic_time();
    poll(watched, G_N_ELEMENTS(watched), has_lines ? 0 : patience);
    /* After such a pause, no line has been waiting for the worker. */
    if (g_get_monotonic_time() - start >= TICK_MILLISECONDS * G_TIME_SPAN_MILLISECOND)
        proxy->waiting_since = 0;
    if (watched[TO_SERVER].revents)
        write_to_server(proxy);
    if (watched[TO_CLIENT].revents)
        write_to_client(proxy);
    if (watched[FROM_CLIENT].revents && requests->from >= 0)
        read_lines(proxy, requests);
    if (watched[FROM_SERVER].revents)
        read_lines(proxy, responses);
    if (watched[WORKER].revents)
        mcp_worker_transfer(proxy->worker);
    /* Otherwise a server that does not read would hide that the client has gone. */
    proxy->has_client_left |= watched[HANG_UP].revents != 0;
    if (proxy->has_client_left && (watched[HANG_UP].revents || watched[TO_SERVER].revents))
        start_grace(proxy);
    if (watched[SIGNALS].revents)
        stop(proxy);
}

static bool relay_lines(struct proxy *proxy, GError **error)
{
    const struct mcp_proxy_options *options = proxy->options;
    if (!mcp_server_start(&proxy->server, options->mcp.command, options->umask, error))
        return false;
    proxy->requests.to = proxy->server.input;
    proxy->responses.from = proxy->server.output;
    while (!is_drained(&proxy->responses) || has_output(proxy)) {
        if (proxy->strict && proxy->requests.to >= 0) {
            strict_relay_tick(proxy->strict, proxy->text);
            tell_client(proxy, bytes_of(proxy->text));
        }
        const bool took_request = take_line(proxy, &proxy->requests, take_request);
        const bool took_response = take_line(proxy, &proxy->responses,
                                             proxy->strict ? take_strict_response : take_response);
        if (took_request && proxy->has_client_left)
            start_grace(proxy);
        transfer(proxy, took_request || took_response);
        wind_down(proxy);
    }
    close_input(&proxy->requests);
    wind_down(proxy);
    close(proxy->server.output);
    return mcp_server_finish(&proxy->server,
                             MIN(proxy->term_time, g_get_monotonic_time() + idle_grace), error);
}

/* Only a mistake of the operator's keeps an enforcing proxy from starting. After other trouble it
 * denies each call, until the trouble is over. */
static bool begin(struct proxy *proxy, GError **error)
{
    const enum mcp_verdict verdict = ask(proxy, JOB_BEGIN, (struct bytes){ 0 });
    if (verdict == MCP_MISUSED || (verdict == MCP_FAILED && !proxy->enforce))
        return fail(error, verdict == MCP_MISUSED ? ERROR_USAGE : ERROR_FAILED, "%s",
                    proxy->text->str);
    report(proxy, verdict);
    note_if_idle(proxy);
    return true;
}

static int listen_for_signals(void)
{
    sigset_t fatal;
    signals_fatal(&fatal);
    sigprocmask(SIG_BLOCK, &fatal, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    return signalfd(-1, &fatal, SFD_CLOEXEC);
}

bool mcp_proxy_run(const struct mcp_proxy_options *options, GError **error)
{
    const int signals = listen_for_signals();
    if (signals < 0)
        return fail_errno(error, "cannot listen for signals");
    g_autoptr(GString) text = g_string_new(NULL);
    struct proxy proxy = {
        .options = options,
        .enforce = options->mcp.gate.enforce,
        .worker = mcp_worker_new(&options->mcp, signals),
        .requests = { options->from_client, -1 },
        .responses = { -1, options->to_client },
        .text = text,
        .signals = signals,
        .term_time = INT64_MAX,
    };
    if (options->mcp.has_strict_tools)
        proxy.strict = strict_relay_new(proxy.worker, &proxy.fetches);
    bool ran = begin(&proxy, error) && relay_lines(&proxy, error);
    if (proxy.error) {
        g_clear_error(error);
        g_propagate_error(error, proxy.error);
        ran = false;
    }
    byte_queue_clear(&proxy.responses.lines);
    byte_queue_clear(&proxy.replies);
    byte_queue_clear(&proxy.fetches);
    strict_relay_free(proxy.strict);
    close(signals);
    return mcp_worker_finish(proxy.worker, ran ? error : NULL) && ran;
}

#include "net/client/stream.h"

#include "net/client/client_tls.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

enum {
    POLL_MS = 10
};

struct tcp_stream {
    char *url;
    const struct client_options *options;
    GTimeSpan timeout;
    CURL *curl; /* NULL unless connected */
    curl_socket_t socket;
};

struct tcp_stream *tcp_stream_new(const char *host, int port, bool tls,
                                  const struct client_options *options, GTimeSpan timeout)
{
    struct tcp_stream *stream = g_new0(struct tcp_stream, 1);
    /* The scheme only tells libcurl whether to use TLS: no HTTP is spoken. */
    stream->url =
        g_uri_join(G_URI_FLAGS_NONE, tls ? "https" : "http", NULL, host, port, "", NULL, NULL);
    stream->options = options;
    stream->timeout = timeout;
    return stream;
}

static void disconnect(struct tcp_stream *stream)
{
    if (stream->curl)
        libcurl.easy_cleanup(g_steal_pointer(&stream->curl));
}

void tcp_stream_free(struct tcp_stream *stream)
{
    disconnect(stream);
    g_free(stream->url);
    g_free(stream);
}

static bool cancelled(const struct tcp_stream *stream)
{
    return stream->options->cancelled && stream->options->cancelled(stream->options->context);
}

static int on_progress(void *stream, G_GNUC_UNUSED curl_off_t to_get, G_GNUC_UNUSED curl_off_t got,
                       G_GNUC_UNUSED curl_off_t to_send, G_GNUC_UNUSED curl_off_t sent)
{
    return cancelled(stream);
}

static bool dial(struct tcp_stream *stream, GError **error)
{
    CURL *curl = stream->curl = client_tls_handle_new(stream->options, error);
    if (!curl)
        return false;
    libcurl.easy_setopt(curl, CURLOPT_URL, stream->url);
    libcurl.easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    libcurl.easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)(stream->timeout / 1000));
    libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFODATA, stream);
    libcurl.easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    char cause[CURL_ERROR_SIZE] = "";
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    const CURLcode code = libcurl.easy_perform(curl);
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    if (code != CURLE_OK)
        return client_tls_fail(code, cause, error);
    libcurl.easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &stream->socket);
    return true;
}

static bool await(const struct tcp_stream *stream, short events, int milliseconds)
{
    return poll(&(struct pollfd){ .fd = stream->socket, .events = events }, 1, milliseconds) > 0;
}

static bool fail_hung_up(GError **error)
{
    return fail(error, ERROR_INPUT, "the receiver closed the connection");
}

/* Whatever the peer says is dropped. */
static bool still_open(const struct tcp_stream *stream, GError **error)
{
    char ignored[4096];
    size_t size = 0;
    const CURLcode code = libcurl.easy_recv(stream->curl, ignored, sizeof ignored, &size);
    return code == CURLE_AGAIN || (code == CURLE_OK && size > 0) || fail_hung_up(error);
}

static bool transmit(struct tcp_stream *stream, struct bytes bytes, GError **error)
{
    size_t sent = 0, least_outstanding = SIZE_MAX;
    int64_t deadline = 0;
    while (least_outstanding > 0) {
        size_t wrote = 0;
        const CURLcode code = sent == bytes.size ? CURLE_OK
                                                 : libcurl.easy_send(stream->curl, bytes.at + sent,
                                                                     bytes.size - sent, &wrote);
        if (code != CURLE_OK && code != CURLE_AGAIN)
            return fail_hung_up(error);
        sent += wrote;
        int unacknowledged = 0;
        if (ioctl(stream->socket, SIOCOUTQ, &unacknowledged) != 0)
            return fail_errno(error, "cannot watch the connection");
        const size_t outstanding = bytes.size - sent + (size_t)unacknowledged;
        if (outstanding < least_outstanding) {
            least_outstanding = outstanding;
            deadline = g_get_monotonic_time() + stream->timeout;
        } else if (g_get_monotonic_time() > deadline) {
            return fail(error, ERROR_FAILED, "timed out: the receiver has stopped reading");
        }
        if (cancelled(stream))
            return fail(error, ERROR_FAILED, "stopped before the receiver had everything");
        await(stream, sent < bytes.size ? POLLOUT : POLLIN, POLL_MS);
        if (!still_open(stream, error))
            return false;
    }
    return true;
}

/* What wakes us early may be no hang-up, but a session ticket of TLS. */
static bool stays_open(const struct tcp_stream *stream, GTimeSpan span, GError **error)
{
    for (const int64_t end = g_get_monotonic_time() + span; span > 0;
         span = end - g_get_monotonic_time()) {
        await(stream, POLLIN, (int)(span / G_TIME_SPAN_MILLISECOND) + 1);
        if (!still_open(stream, error))
            return false;
    }
    return true;
}

bool tcp_stream_send(struct tcp_stream *stream, struct bytes bytes, GTimeSpan hang_up_wait,
                     GError **error)
{
    if (stream->curl && !still_open(stream, NULL))
        disconnect(stream);
    if ((stream->curl || dial(stream, error)) && transmit(stream, bytes, error) &&
        stays_open(stream, hang_up_wait, error))
        return true;
    disconnect(stream);
    return false;
}

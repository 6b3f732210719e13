/* The syslog sink: RFC 5424 messages, framed by octet counts. Agents' text is only ever inside the
 * JSON of MSG. */
#include "base/duration.h"
#include "base/ini.h"
#include "event/timestamp.h"
#include "exporters/ocsf.h"
#include "exporters/ocsf_shorten.h"
#include "exporters/sinks/sink.h"
#include "net/client/stream.h"

enum {
    FACILITY_AUDIT = 13,
    PORT_TCP = 514,
    PORT_TLS = 6514,
    /* RFC 5425 advises receivers to take this much, so nothing smaller is suspected of a hang-up.
     */
    USUAL_MESSAGE_BYTES = 8192,
    /* Each send ends with a wait for a hang-up, which only a large batch makes up for. */
    BATCH_RECORDS = 10000,
    BATCH_BYTES = 24 << 20,
};

/* For a hang-up after a send. A busy receiver takes a while to reach a message that is too large.
 */
static const GTimeSpan usual_wait = 50 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan long_wait = 2 * G_TIME_SPAN_SECOND;

struct syslog {
    struct tcp_stream *stream;
    char *host;
    size_t message_max;
    size_t largest_taken; /* the receiver is known to take frames of this size */
};

static bool read_limits(const struct sink_settings *settings, GTimeSpan *timeout,
                        size_t *message_max, GError **error)
{
    if (!duration_parse(sink_option(settings, "timeout", "30s"), timeout) || *timeout <= 0 ||
        *timeout > G_TIME_SPAN_DAY)
        return fail(error, ERROR_USAGE, "timeout must be a length of time from 1s to 1d");
    /* The default is that of syslog-ng, which hangs up on anything larger. */
    return (ini_parse_size(sink_option(settings, "max_size", "65536"), message_max, NULL) &&
            *message_max >= OCSF_SHORTENED_MIN_BYTES) ||
           fail(error, ERROR_USAGE, "max_size must be a number of bytes, at least %d",
                OCSF_SHORTENED_MIN_BYTES);
}

static void *open_syslog(const struct sink_settings *settings, GError **error)
{
    const char *host = g_uri_get_host(settings->url);
    if (!host || !*host) {
        fail(error, ERROR_USAGE, "a syslog sink needs a host, as in syslog+tls://HOST:6514");
        return NULL;
    }
    GTimeSpan timeout = 0;
    struct syslog syslog = { .largest_taken = USUAL_MESSAGE_BYTES };
    if (!read_limits(settings, &timeout, &syslog.message_max, error))
        return NULL;
    const bool tls = g_str_equal(settings->scheme, "syslog+tls");
    int port = g_uri_get_port(settings->url);
    if (port < 0)
        port = tls ? PORT_TLS : PORT_TCP;
    syslog.stream = tcp_stream_new(host, port, tls, &settings->connection, timeout);
    syslog.host = g_strcanon(g_strdup(*g_get_host_name() ? g_get_host_name() : "-"),
                             G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
    return g_memdup2(&syslog, sizeof syslog);
}

static void close_syslog(void *sink)
{
    struct syslog *syslog = sink;
    tcp_stream_free(syslog->stream);
    g_free(syslog->host);
    g_free(syslog);
}

/* Puts the count and the header before the MSG in `out`. */
static void frame(const struct syslog *syslog, GString *out, const char *message_id,
                  enum severity severity)
{
    static const int levels[] = {
        [SEVERITY_INFORMATIONAL] = 6, /* informational */
        [SEVERITY_LOW] = 5,           /* notice */
        [SEVERITY_MEDIUM] = 4,        /* warning */
        [SEVERITY_HIGH] = 3,          /* error */
    };
    char now[TIMESTAMP_SIZE];
    g_autofree char *header =
        g_strdup_printf("<%d>1 %s %s aalog - %s - ", FACILITY_AUDIT * 8 + levels[severity],
                        timestamp_format(g_get_real_time(), now), syslog->host, message_id);
    ocsf_shorten(out, syslog->message_max - strlen(header));
    g_autofree char *start = g_strdup_printf("%zu %s", strlen(header) + out->len, header);
    g_string_prepend(out, start);
}

static void encode(void *sink, GString *out, const struct outgoing *record)
{
    ocsf_append(out, record);
    frame(sink, out, "record", outgoing_severity(record));
}

static void encode_checkpoint(void *sink, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    ocsf_append_checkpoint(out, checkpoint);
    frame(sink, out, "checkpoint", SEVERITY_INFORMATIONAL);
}

/* The position of the first message that is larger than any that the receiver has taken, which is
 * the likeliest cause of a hang-up; `count` if there is none. */
static size_t find_suspect(const struct syslog *syslog, const struct sink_item *items, size_t count)
{
    size_t suspect = 0;
    while (suspect < count && items[suspect].bytes.size <= syslog->largest_taken)
        suspect++;
    return suspect;
}

/* The next attempts stop before the suspect, and then send it alone. */
static void explain_hang_up(const struct sink_item *items, size_t count, size_t suspect,
                            struct attempt *attempt, GError **error)
{
    if (suspect == count) {
        attempt->fault = count > 1 ? FAULT_OF_EITHER : FAULT_OF_SINK;
        return;
    }
    attempt->fault = FAULT_OF_ITEMS;
    attempt->next_count = MAX(suspect, 1);
    g_prefix_error(error,
                   "a message of %zu bytes may need a lower max_size: ", items[suspect].bytes.size);
}

/* Refuses what could not be shortened enough. False if there is any. */
static bool check_sizes(const struct syslog *syslog, struct sink_item *items, size_t count)
{
    bool all_fit = true;
    for (size_t i = 0; i < count; i++) {
        if (g_ascii_strtoull((const char *)items[i].bytes.at, NULL, 10) <= syslog->message_max)
            continue;
        items[i].delivery = DELIVERY_REFUSED;
        items[i].refusal = g_strdup("it cannot be shortened to max_size");
        all_fit = false;
    }
    return all_fit;
}

static bool deliver(void *sink, struct sink_item *items, size_t count, struct attempt *attempt,
                    GError **error)
{
    struct syslog *syslog = sink;
    if (!check_sizes(syslog, items, count))
        return true;
    g_autoptr(GString) frames = sink_items_join(items, count);
    const size_t suspect = find_suspect(syslog, items, count);
    if (!tcp_stream_send(syslog->stream, bytes_of(frames), suspect < count ? long_wait : usual_wait,
                         error)) {
        if (error_is(*error, ERROR_INPUT))
            explain_hang_up(items, count, suspect, attempt, error);
        return false;
    }
    sink_items_accept(items, count);
    for (size_t i = 0; i < count; i++)
        syslog->largest_taken = MAX(syslog->largest_taken, items[i].bytes.size);
    return true;
}

const struct sink_type syslog_sink = {
    .schemes = { "syslog+tcp", "syslog+tls" },
    .options = { "timeout", "max_size" },
    .batch_records = BATCH_RECORDS,
    .batch_bytes = BATCH_BYTES,
    .open = open_syslog,
    .close = close_syslog,
    .encode = encode,
    .encode_checkpoint = encode_checkpoint,
    .deliver = deliver,
};

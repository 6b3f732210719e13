/* The syslog sink: RFC 5424 messages, framed by octet counts. Agents' text is only ever inside the
 * JSON of MSG. */
#include "base/duration.h"
#include "event/timestamp.h"
#include "exporters/ocsf.h"
#include "exporters/sinks/sink.h"
#include "net/client/stream.h"

enum {
    PRIORITY = 13 * 8 + 6, /* log audit, informational */
    PORT_TCP = 514,
    PORT_TLS = 6514,
};

static void *open_syslog(const struct sink_settings *settings, GError **error)
{
    const char *host = g_uri_get_host(settings->url);
    if (!host || !*host) {
        fail(error, ERROR_USAGE, "a syslog sink needs a host, as in syslog+tls://HOST:6514");
        return NULL;
    }
    GTimeSpan timeout = 30 * G_TIME_SPAN_SECOND;
    const char *given = g_hash_table_lookup(settings->options, "timeout");
    if (given && (!duration_parse(given, &timeout) || timeout <= 0 || timeout > G_TIME_SPAN_DAY)) {
        fail(error, ERROR_USAGE, "timeout must be a length of time from 1s to 1d");
        return NULL;
    }
    const bool tls = g_str_equal(settings->scheme, "syslog+tls");
    int port = g_uri_get_port(settings->url);
    if (port < 0)
        port = tls ? PORT_TLS : PORT_TCP;
    return tcp_stream_new(host, port, tls, &settings->connection, timeout);
}

static void close_syslog(void *sink)
{
    tcp_stream_free(sink);
}

/* Puts the count and the header before the MSG in `out`. */
static void frame(GString *out, const char *message_id)
{
    char now[TIMESTAMP_SIZE];
    g_autofree char *host = g_strdup(g_get_host_name());
    g_strcanon(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
    g_autofree char *header =
        g_strdup_printf("<%d>1 %s %s aalog - %s - ", PRIORITY,
                        timestamp_format(g_get_real_time(), now), *host ? host : "-", message_id);
    g_autofree char *start = g_strdup_printf("%zu %s", strlen(header) + out->len, header);
    g_string_prepend(out, start);
}

static void encode(G_GNUC_UNUSED void *sink, GString *out, const struct outgoing *record)
{
    ocsf_append(out, record);
    frame(out, "record");
}

static void encode_checkpoint(G_GNUC_UNUSED void *sink, GString *out,
                              const struct outgoing_checkpoint *checkpoint)
{
    ocsf_append_checkpoint(out, checkpoint);
    frame(out, "checkpoint");
}

static bool deliver(void *sink, struct sink_item *items, size_t count,
                    G_GNUC_UNUSED struct attempt *attempt, GError **error)
{
    g_autoptr(GString) frames = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        put_bytes(frames, items[i].bytes.at, items[i].bytes.size);
    if (!tcp_stream_send(sink, bytes_of(frames), error))
        return false;
    for (size_t i = 0; i < count; i++)
        items[i].delivery = DELIVERY_ACCEPTED;
    return true;
}

const struct sink_type syslog_sink = {
    .schemes = { "syslog+tcp", "syslog+tls" },
    .options = { "timeout" },
    .open = open_syslog,
    .close = close_syslog,
    .encode = encode,
    .encode_checkpoint = encode_checkpoint,
    .deliver = deliver,
};

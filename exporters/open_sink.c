#include "exporters/open_sink.h"

#include "base/file.h"
#include "base/text.h"
#include "net/client/client_tls.h"

/* No message repeats the URL, in which a user may have put a secret. */
static bool read_url(struct sink *sink, const char *text, GError **error)
{
    GUri *url = sink->settings.url = g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL);
    if (!url)
        return fail(error, ERROR_USAGE, "a sink's URL is like otlp+https://HOST:PORT");
    if (g_uri_get_userinfo(url))
        return fail(error, ERROR_USAGE,
                    "a sink's URL may not hold a login: put it in a file or the environment");
    if (g_uri_get_fragment(url))
        return fail(error, ERROR_USAGE, "a sink's URL may not hold a #: write it as %%23");
    sink->settings.scheme = g_uri_get_scheme(url);
    sink->type = sink_type_find(sink->settings.scheme, error);
    return sink->type != NULL;
}

static bool read_options(struct sink *sink, GError **error)
{
    const char *query = g_uri_get_query(sink->settings.url);
    sink->settings.options = g_uri_parse_params(query ? query : "", -1, "&", 0, NULL);
    if (!sink->settings.options)
        return fail(error, ERROR_USAGE, "a sink's options are like ?NAME=VALUE&NAME=VALUE");

    const char *known[SINK_OPTIONS_MAX + 1] = { 0 };
    memcpy(known, sink->type->options, sizeof sink->type->options);
    g_autofree char *list = g_strjoinv(", ", (char **)known);
    GHashTableIter options;
    g_hash_table_iter_init(&options, sink->settings.options);
    for (void *name = NULL; g_hash_table_iter_next(&options, &name, NULL);)
        if (!g_strv_contains(known, name))
            return fail(error, ERROR_USAGE, "%s has no option '%s'; it takes %s",
                        sink->settings.scheme, (const char *)name, *list ? list : "none");
    return true;
}

/* Leaves `*text` NULL if there is no file, and only a usual variable that is not set. */
static bool read_private_text(const char *file, const char *variable, const char *usual,
                              char **text, GError **error)
{
    if (file && variable)
        return fail(error, ERROR_USAGE, "give a file or a variable, not both");
    if (file)
        return (*text = file_read_text(file, ERROR_USAGE, error)) != NULL;
    const char *value = variable || usual ? g_getenv(variable ? variable : usual) : NULL;
    if (value && *value)
        *text = g_strdup(skip_bom(value));
    return *text || !variable || fail(error, ERROR_USAGE, "its variable is not set");
}

static bool is_one_line(const char *text)
{
    return g_utf8_validate(text, -1, NULL) && g_regex_match_simple("^[^[:cntrl:]]+$", text, 0, 0);
}

static bool read_secret(struct sink *sink, const struct destination *destination, GError **error)
{
    g_autofree char *text = NULL;
    if (!read_private_text(destination->secret_file, destination->secret_env,
                           sink->type->secret_variable, &text, error))
        return fail_within(error, "the secret: ");
    if (text && !is_one_line(g_strstrip(text)))
        return fail(error, ERROR_USAGE, "the secret must be one line of UTF-8");
    sink->settings.secret = g_steal_pointer(&text);
    return true;
}

/* Returns why the line is no header that a user may add, or NULL. */
static const char *add_header(GStrvBuilder *headers, const char *line)
{
    static const char ours[] = "connection content-encoding content-length content-type expect "
                               "grpc-encoding te transfer-encoding";
    g_auto(GStrv) parts = g_strsplit(line, ":", 2);
    if (!parts[1] || !g_regex_match_simple("^[A-Za-z0-9._-]+$", g_strstrip(parts[0]), 0, 0) ||
        !is_one_line(g_strstrip(parts[1])))
        return "is not like Name: value";
    g_autofree char *name = g_ascii_strdown(parts[0], -1);
    if (text_is_one_of(text_of(name), ours))
        return "is one that aalog must set itself";
    g_autofree char *header = g_strjoinv(": ", parts);
    g_strv_builder_add(headers, header);
    return NULL;
}

/* No message quotes a line, which may be a bare secret. */
static bool read_headers(struct sink *sink, const struct destination *destination, GError **error)
{
    g_autofree char *text = NULL;
    if (!read_private_text(destination->headers_file, destination->headers_env, NULL, &text, error))
        return fail_within(error, "the headers: ");
    if (!text)
        return true;
    if (!sink->type->is_http)
        return fail(error, ERROR_USAGE, "%s takes no headers", sink->settings.scheme);
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text, G_REGEX_RAW, 0);
    for (unsigned i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        const char *fault = *line && *line != '#' ? add_header(headers, line) : NULL;
        if (fault)
            return fail(error, ERROR_USAGE, "the header on line %u %s", i + 1, fault);
    }
    sink->settings.connection.headers = (const char *const *)g_strv_builder_end(headers);
    return *sink->settings.connection.headers || fail(error, ERROR_USAGE, "the headers are empty");
}

static bool check_connection(const struct sink *sink, const char *url, GError **error)
{
    const struct client_options *connection = &sink->settings.connection;
    return (!(sink->settings.secret || connection->headers || connection->pin_file) ||
            client_check_encrypted(url, connection, error)) &&
           client_tls_check(connection, error);
}

struct sink *sink_open(const struct destination *destination, bool (*stopping)(void *context),
                       void *context, GError **error)
{
    g_autoptr(Sink) sink = g_new0(struct sink, 1);
    sink->settings.connection = (struct client_options){
        .ca_file = destination->ca_file,
        .certificate_file = destination->cert_file,
        .key_file = destination->key_file,
        .pin_file = destination->pin_file,
        .allow_plaintext = destination->allow_plaintext,
        .cancelled = stopping,
        .context = context,
    };
    if (read_url(sink, destination->url, error) && read_options(sink, error) &&
        read_secret(sink, destination, error) && read_headers(sink, destination, error) &&
        check_connection(sink, destination->url, error))
        sink->state = sink->type->open(&sink->settings, error);
    if (sink->state)
        return g_steal_pointer(&sink);
    if (destination->name)
        g_prefix_error(error, "[sink %s]: ", destination->name);
    return NULL;
}

void sink_close(struct sink *sink)
{
    if (!sink)
        return;
    if (sink->state)
        sink->type->close(sink->state);
    g_clear_pointer(&sink->settings.options, g_hash_table_unref);
    g_clear_pointer(&sink->settings.url, g_uri_unref);
    g_free((char *)sink->settings.secret);
    g_strfreev((char **)sink->settings.connection.headers);
    g_free(sink);
}

#include "exporters/open_sink.h"

#include "base/file.h"
#include "base/text.h"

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

static bool read_secret(struct sink *sink, const struct destination *destination, GError **error)
{
    const char *file = destination->secret_file;
    if (file && destination->secret_env)
        return fail(error, ERROR_USAGE, "a secret comes from a file or a variable, not both");
    const char *variable =
        destination->secret_env ? destination->secret_env : sink->type->secret_variable;
    g_autofree char *text = file       ? file_read_text(file, ERROR_USAGE, error)
                            : variable ? g_strdup(g_getenv(variable))
                                       : NULL;
    if (file && !text)
        return false;
    if (!file && (!text || !*text))
        return !destination->secret_env ||
               fail(error, ERROR_USAGE, "the variable that should hold the secret is not set");

    const char *secret = g_strstrip((char *)skip_bom(text));
    if (!g_utf8_validate(secret, -1, NULL) ||
        !g_regex_match_simple("^[^[:cntrl:]]+$", secret, 0, 0))
        return fail(error, ERROR_USAGE, "%s must hold the secret on one line of UTF-8",
                    file ? file : variable);
    sink->settings.secret = g_strdup(secret);
    return client_check_encrypted(destination->url, &sink->settings.connection, error);
}

struct sink *sink_open(const struct destination *destination, bool (*stopping)(void *context),
                       void *context, GError **error)
{
    g_autoptr(Sink) sink = g_new0(struct sink, 1);
    sink->settings.connection = (struct client_options){
        .ca_file = destination->ca_file,
        .certificate_file = destination->cert_file,
        .key_file = destination->key_file,
        .allow_plaintext = destination->allow_plaintext,
        .cancelled = stopping,
        .context = context,
    };
    if (read_url(sink, destination->url, error) && read_options(sink, error) &&
        read_secret(sink, destination, error))
        sink->state = sink->type->open(&sink->settings, error);
    if (sink->state)
        return g_steal_pointer(&sink);
    if (destination->name)
        g_prefix_error(error, "sink %s: ", destination->name);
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
    g_free(sink);
}

#include "enforce/squid/squid_protocol.h"

static bool take_number(struct bytes *line, int64_t *number)
{
    return text_to_number(text_take_until(line, " "), number);
}

struct bytes squid_take_channel(struct bytes *line)
{
    struct bytes rest = *line;
    const struct bytes channel = text_take_until(&rest, " ");
    int64_t number = 0;
    if (!text_to_number(channel, &number))
        return text_of("");
    *line = rest;
    return channel;
}

/* Undoes Squid's escapes, once. It never escapes these characters, so an escape of one is the
 * agent's own, and shows that FORMAT lacks a #. */
static char *take_value(struct bytes *line)
{
    const struct bytes value = text_take_until(line, " ");
    if (value.size == 0 || memchr(value.at, '\0', value.size))
        return NULL;
    return g_uri_unescape_segment((const char *)value.at, (const char *)value.at + value.size,
                                  "/.:?@");
}

/* JSON cannot hold every byte. To a server, a byte outside ASCII and its escape are the same. */
static char *in_ascii(const char *text)
{
    GString *ascii = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (g_ascii_isgraph(*at))
            g_string_append_c(ascii, *at);
        else
            g_string_append_printf(ascii, "%%%02X", (guchar)*at);
    }
    return g_string_free(ascii, false);
}

static bool check_values(const char *url, const char *method, const char *login, GError **error)
{
    if (g_str_equal(url, "-") || g_str_equal(method, "-") || !g_str_is_ascii(method))
        return fail(error, ERROR_INPUT, "the request has no URL or no method");
    if (g_str_equal(login, "-") || !g_utf8_validate(login, -1, NULL))
        return fail(error, ERROR_INPUT, "the request has no proxy login in UTF-8");
    /* Squid sends it on, and a server may read what follows as more of the path. */
    return !strchr(url, '#') || fail(error, ERROR_INPUT, "the URL has a fragment");
}

json_t *squid_evaluation(struct bytes line, const char *request, GError **error)
{
    if (line.size > SQUID_LINE_BYTES_MAX) {
        fail(error, ERROR_INPUT, "the line is over %d bytes", SQUID_LINE_BYTES_MAX);
        return NULL;
    }
    g_autofree char *url = take_value(&line);
    g_autofree char *method = take_value(&line);
    g_autofree char *login = take_value(&line);
    int64_t size = 0, transaction = 0;
    const bool has_length = text_skip(&line, "- ") || take_number(&line, &size);
    if (!url || !method || !login || !has_length || !take_number(&line, &transaction)) {
        fail(error, ERROR_INPUT, "the FORMAT of external_acl_type must be %s", SQUID_FORMAT);
        return NULL;
    }
    if (!check_values(url, method, login, error))
        return NULL;
    g_autofree char *resource = in_ascii(url);
    return json_pack("{s{ssss} s{ss} s{ssss} s{ss sb so*}}", "subject", "type", "credential", "id",
                     login, "action", "name", method, "resource", "type", "uri", "id", resource,
                     "context", "request", request, "join_call", true, "bytes_out",
                     size > 0 ? json_integer(size) : NULL);
}

static void append_value(GString *out, const char *before, const char *value)
{
    if (!value)
        return;
    g_string_append(out, before);
    g_string_append_uri_escaped(out, value, NULL, false);
}

void squid_append_answer(GString *out, struct bytes channel, const json_t *answer,
                         const char *request)
{
    const bool allowed = json_is_true(json_object_get(answer, "decision"));
    const json_t *context = json_object_get(answer, "context");
    const json_t *ratchet = json_object_get(context, "ratchet");
    const char *given_request = json_text_at(context, "request");
    const char *given_reason = json_text_at(context, "reason");
    const char *reason = given_reason && *given_reason ? given_reason : "other";

    put_bytes(out, channel.at, channel.size);
    g_string_append(out, channel.size > 0 ? " " : "");
    g_string_append(out, allowed ? "OK" : "ERR");
    if (!allowed) {
        append_value(out, " message=\"", reason);
        g_string_append_c(out, '"');
    }
    append_value(out,
                 " log=\"" SQUID_NOTE_PREFIX "request=", given_request ? given_request : request);
    if (json_is_integer(ratchet))
        g_string_append_printf(out, "&ratchet=%" JSON_INTEGER_FORMAT, json_integer_value(ratchet));
    append_value(out, "&rule=", json_text_at(context, "rule"));
    append_value(out, "&reason=", allowed ? NULL : reason);
    g_string_append(out, "\"\n");
}

GHashTable *squid_note_parse(struct bytes text)
{
    if (!text_skip(&text, SQUID_NOTE_PREFIX) || text.size == 0)
        return NULL;
    return g_uri_parse_params((const char *)text.at, (gssize)text.size, "&", G_URI_PARAMS_NONE,
                              NULL);
}

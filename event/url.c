/* GUri will not do: it rejects malformed URLs, which must still lose their secrets, and it does not
 * support wildcards. */
#include "event/url.h"

#include "base/bytes.h"

#include <idn2.h>

enum {
    HOST_MAX_BYTES = 1024, /* above any name that has an IDNA form */
    PORT_MAX_DIGITS = 5,
};

static const struct {
    const char *prefix;
    const char *port;
} default_ports[] = {
    { "https://", "443" }, { "http://", "80" }, { "wss://", "443" },
    { "ws://", "80" },     { "ftp://", "21" },
};

/* An object's key may hold a #. Some stores also write CONTAINER@ACCOUNT where a host would be. */
static const struct object_store {
    const char *prefix;
    bool has_container;
} object_stores[] = {
    { "s3://", false },   { "s3a://", false },    { "s3n://", false },   { "gs://", false },
    { "gcs://", false },  { "oss://", false },    { "cos://", false },   { "cosn://", false },
    { "obs://", false },  { "r2://", false },     { "b2://", false },    { "swift://", false },
    { "adl://", false },  { "lakefs://", false }, { "minio://", false }, { "abfs://", true },
    { "abfss://", true }, { "wasb://", true },    { "wasbs://", true },  { "az://", true },
    { "azure://", true }, { "oci://", true },
};

/* `url` has its scheme in lower case. */
static const struct object_store *object_store_of(const char *url)
{
    for (size_t i = 0; i < G_N_ELEMENTS(object_stores); i++)
        if (url[0] == object_stores[i].prefix[0] && g_str_has_prefix(url, object_stores[i].prefix))
            return &object_stores[i];
    return NULL;
}

bool url_may_name_container(const char *url)
{
    const struct object_store *store = object_store_of(url);
    return store && store->has_container;
}

/* The first of `stops`, or `end`. */
static const char *find_any(const char *at, const char *end, const char *stops)
{
    for (; *stops; stops++) {
        const char *found = memchr(at, *stops, (size_t)(end - at));
        end = found ? found : end;
    }
    return end;
}

static void put_range(GString *out, const char *at, const char *end)
{
    put_bytes(out, at, (size_t)(end - at));
}

static void lower_from(GString *out, size_t start)
{
    for (char *at = out->str + start; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
}

static bool is_unreserved(char c)
{
    return g_ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

static bool is_scheme_char(char c)
{
    return g_ascii_isalnum(c) || c == '+' || c == '-' || c == '.' || c == '*';
}

/* Whether a hex digit appended now would become part of an escape that was not there before. */
static bool ends_in_stray_percent(const GString *out, size_t start)
{
    const char *end = out->str + out->len;
    return (out->len > start && end[-1] == '%') ||
           (out->len > start + 1 && end[-2] == '%' && g_ascii_isxdigit(end[-1]));
}

/* Decodes unreserved escapes, and writes the others in upper case. */
static void put_unescaped(GString *out, const char *at, const char *end)
{
    const size_t start = out->len;
    while (at < end) {
        const char *percent = find_any(at, end, "%");
        put_range(out, at, percent);
        if (percent == end)
            return;
        if (end - percent < 3 || !g_ascii_isxdigit(percent[1]) || !g_ascii_isxdigit(percent[2])) {
            put_u8(out, '%');
            at = percent + 1;
            continue;
        }
        const char c =
            (char)(g_ascii_xdigit_value(percent[1]) * 16 + g_ascii_xdigit_value(percent[2]));
        const char escape[] = { '%', g_ascii_toupper(percent[1]), g_ascii_toupper(percent[2]) };
        if (is_unreserved(c) && !(g_ascii_isxdigit(c) && ends_in_stray_percent(out, start)))
            put_u8(out, (uint8_t)c);
        else
            put_bytes(out, escape, sizeof escape);
        at = percent + sizeof escape;
    }
}

/* Replaces the host at the end of `out` by its IDNA form, if it has one. */
static void encode_host(GString *out, size_t start)
{
    g_autofree char *name = g_uri_unescape_string(out->str + start, NULL);
    char *ascii = NULL;
    if (!name || g_str_is_ascii(name) ||
        idn2_to_ascii_8z(name, &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) != IDN2_OK)
        return;
    /* IDNA maps some characters to delimiters, which would make another URL of this one. */
    const char *at = ascii;
    while (is_unreserved(*at) || (*at == '*' && strchr(out->str + start, '*')))
        at++;
    if (*at == '\0' && at > ascii)
        g_string_append(g_string_truncate(out, start), ascii);
    idn2_free(ascii);
}

/* Normalises the host that runs from `start` to the end of `out`. */
static void finish_host(GString *out, size_t start)
{
    lower_from(out, start);
    bool plain = true;
    for (const char *c = out->str + start; *c; c++)
        plain &= (uint8_t)*c < 0x80 && *c != '%';
    if (!plain && out->len - start <= HOST_MAX_BYTES)
        encode_host(out, start);
}

/* The colon before the digits or `*` that end an authority, or `end`. */
static const char *find_port(const char *at, const char *end)
{
    const char *port = end;
    while (port > at && (g_ascii_isdigit(port[-1]) || port[-1] == '*'))
        port--;
    if (port == at || port[-1] != ':')
        return end;
    const char *colon = port - 1;
    const bool bare_ipv6 = find_any(at, colon, ":") < colon && colon[-1] != ']';
    return bare_ipv6 ? end : colon;
}

/* `url` is what has been written of this URL. */
static bool is_default_port(const char *url, const char *port, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(default_ports); i++)
        if (strncmp(url, default_ports[i].prefix, strlen(default_ports[i].prefix)) == 0)
            return size == strlen(default_ports[i].port) &&
                   memcmp(port, default_ports[i].port, size) == 0;
    return false;
}

static void put_authority(GString *out, size_t url_start, const char *at, const char *end)
{
    const char *user_end = memrchr(at, '@', (size_t)(end - at));
    /* Browsers end the host at a backslash and other clients do not, so both hosts must show. */
    if (user_end && memchr(at, '\\', (size_t)(user_end - at))) {
        put_range(out, at, find_any(at, user_end, ":\\@"));
        g_string_append(out, "\\@");
    }
    const size_t start = out->len;
    put_unescaped(out, user_end ? user_end + 1 : at, end);

    const char *written_end = out->str + out->len;
    const char *colon = find_port(out->str + start, written_end);
    const char *port = MIN(colon + 1, written_end);
    while (port[0] == '0' && g_ascii_isdigit(port[1]))
        port++;
    const size_t port_size = (size_t)(written_end - port);
    const bool implied = port_size == 0 || is_default_port(out->str + url_start, port, port_size);
    g_autofree char *kept_port = implied ? NULL : g_strdup(port);

    g_string_truncate(out, (size_t)(colon - out->str));
    finish_host(out, start);
    if (kept_port)
        g_string_append(g_string_append_c(out, ':'), kept_port);
}

/* Appends CONTAINER@ if the authority starts so. Anything else before an @ may be a secret. */
static void put_container(GString *out, const char *at, const char *end)
{
    const char *mark = memrchr(at, '@', (size_t)(end - at));
    if (!mark)
        return;
    const size_t start = out->len;
    put_unescaped(out, at, mark);
    const char *name = out->str + start;
    if (*name && name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._$*")] == '\0')
        put_u8(out, '@');
    else
        g_string_truncate(out, start);
}

static void put_path(GString *out, const char *at, const char *end)
{
    const size_t root = out->len;
    while (at < end) {
        const char *next = find_any(at + 1, end, "/");
        const size_t start = out->len;
        put_unescaped(out, at, next);
        const char *segment = out->str + start;
        if (segment[1] == '.' && (strcmp(segment, "/.") == 0 || strcmp(segment, "/..") == 0)) {
            const char *parent = segment[2] ? memrchr(out->str + root, '/', start - root) : NULL;
            g_string_truncate(out, parent ? (size_t)(parent - out->str) : start);
            if (next == end)
                put_u8(out, '/');
        }
        at = next;
    }
}

/* Clients disagree on what a # means in a key, so dot segments after one stay: they must not remove
 * a directory before it. */
static void put_object_key(GString *out, const char *at, const char *end)
{
    const char *hash = find_any(at, end, "#");
    const char *name = hash < end ? (const char *)memrchr(at, '/', (size_t)(hash - at)) + 1 : end;
    put_path(out, at, name);
    put_unescaped(out, name, end);
}

/* Keeps the name of each item that has a value. */
static void put_query(GString *out, const char *at, const char *end)
{
    for (uint8_t separator = '?'; at < end;) {
        const char *item = at + 1;
        at = find_any(item, end, "&");
        const char *equals = find_any(item, at, "=");
        if (equals == at)
            continue;
        put_u8(out, separator);
        put_unescaped(out, item, equals + 1);
        separator = '&';
    }
}

/* A password with a bare / ? or # in it reads as a port that is no number. Returns what follows the
 * @ after such a password, or else `authority`. */
static const char *skip_unescaped_password(const char *authority, const char *end)
{
    for (const char *mark = NULL;; authority = mark + 1) {
        const char *stop = find_any(authority, end, "/?#@[");
        const char *at = MIN(find_any(authority, stop, ":") + 1, stop);
        while (at < stop && (g_ascii_isdigit(*at) || *at == '*'))
            at++;
        mark = find_any(stop, end, "@");
        if (at == stop || mark == end || *stop == '[' ||
            memchr(authority, '\\', (size_t)(stop - authority)))
            return authority;
    }
}

/* `authority` follows the "://". */
static void put_url(GString *out, const char *at, const char *authority, const char *end)
{
    const size_t start = out->len;
    put_range(out, at, authority);
    lower_from(out, start);
    const struct object_store *store = object_store_of(out->str + start);

    const char *host = skip_unescaped_password(authority, end);
    const char *path = find_any(host, end, "/?#");
    const bool has_key = store && path < end && *path == '/';
    const char *query = find_any(path, end, has_key ? "?" : "?#");
    if (store && store->has_container && host == authority)
        put_container(out, host, path);
    put_authority(out, start, host, path);
    /* In https://https://host, the second colon is no empty port. */
    if (query - path >= 2 && memcmp(path - 1, "://", 3) == 0 && out->str[out->len - 1] != ':')
        put_u8(out, ':');
    if (has_key)
        put_object_key(out, path, query);
    else
        put_path(out, path, query);
    put_query(out, query, find_any(query, end, "#"));
}

/* Finds the next SCHEME://, and returns what follows it, or NULL. */
static const char *find_url(const char *at, const char *end, const char **scheme)
{
    for (const char *colon = at; (colon = find_any(colon, end, ":")) < end - 2; colon++) {
        if (colon[1] != '/' || colon[2] != '/')
            continue;
        *scheme = colon;
        while (*scheme > at && is_scheme_char((*scheme)[-1]))
            --*scheme;
        if (*scheme < colon)
            return colon + 3;
    }
    return NULL;
}

/* In prose, a URL runs to white space, or to the quote or bracket that closes one just before it.
 */
static const char *find_url_end(const char *at, const char *end, char opener)
{
    const char *pair = opener ? strchr("\"\"''``<>()", opener) : NULL;
    char closer = ' ';
    if (pair && opener != '>' && opener != ')')
        closer = pair[1];
    while (at < end && (uint8_t)*at > ' ' && *at != closer)
        at++;
    return at;
}

void url_append_prose(GString *out, const char *text, size_t size)
{
    const char *const end = text + size;
    const char *scheme = NULL;
    for (const char *authority = NULL; (authority = find_url(text, end, &scheme)) != NULL;) {
        put_range(out, text, scheme);
        text = find_url_end(authority, end, *(scheme > text ? scheme - 1 : ""));
        put_url(out, scheme, authority, text);
    }
    put_range(out, text, end);
}

/* The colon of HOST:PORT, or NULL. A name without a dot is no host here, because `Invoice:17` is as
 * likely; but localhost is. */
static const char *find_tunnel_port(const char *text, const char *end)
{
    const char *colon = find_port(text, end);
    if (end - colon < 2 || end - colon > 1 + PORT_MAX_DIGITS)
        return NULL;
    const bool ipv6 = text[0] == '[';
    bool named = ipv6 || g_ascii_strncasecmp(text, "localhost:", strlen("localhost:")) == 0;
    for (const char *at = text; at < colon; at++) {
        if (!is_unreserved(*at) && *at != '*' && (uint8_t)*at < 0x80 &&
            !(ipv6 && strchr("[:]", *at)))
            return NULL;
        named |= *at == '.';
    }
    return named ? colon : NULL;
}

void url_append_resource(GString *out, const char *text, size_t size)
{
    const char *const end = text + size;
    const char *scheme = NULL;
    const char *authority = find_url(text, end, &scheme);
    const char *colon = authority ? NULL : find_tunnel_port(text, end);
    if (authority && scheme == text) {
        put_url(out, text, authority, end);
    } else if (colon) {
        const size_t start = out->len;
        put_range(out, text, colon);
        finish_host(out, start);
        put_range(out, colon, end);
    } else {
        url_append_prose(out, text, size);
    }
}

char *url_normalise(const char *text)
{
    GString *out = g_string_new(NULL);
    url_append_resource(out, text, strlen(text));
    return g_string_free(out, FALSE);
}

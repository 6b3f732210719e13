/* GUri will not do: it rejects malformed URLs, which must still lose their secrets, and it does not
 * support wildcards. */
#include "event/url.h"

#include "base/text.h"
#include "event/ambiguity.h"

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

static const struct object_store *object_store_of(const char *url)
{
    for (size_t i = 0; i < G_N_ELEMENTS(object_stores); i++)
        if ((url[0] | 0x20) == object_stores[i].prefix[0] &&
            g_ascii_strncasecmp(url, object_stores[i].prefix, strlen(object_stores[i].prefix)) == 0)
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

/* IDNA 2003, which Python still follows, makes ss of ß and drops joiners. IDNA 2008 does not. */
static bool has_other_idna_form(const char *name, const char *form)
{
    char *older = NULL;
    const bool differs =
        idn2_to_ascii_8z(name, &older, IDN2_NFC_INPUT | IDN2_TRANSITIONAL) != IDN2_OK ||
        !g_str_equal(older, form);
    idn2_free(older);
    return differs;
}

/* Replaces the host at the end of `out` by its IDNA form, if it has just one. */
static void encode_host(GString *out, size_t start, bool is_pattern)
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
    if (*at == '\0' && at > ascii && (is_pattern || !has_other_idna_form(name, ascii)))
        g_string_append(g_string_truncate(out, start), ascii);
    idn2_free(ascii);
}

/* Normalises the host that runs from `start` to the end of `out`. */
static void finish_host(GString *out, size_t start, bool is_pattern)
{
    lower_from(out, start);
    bool plain = true;
    for (const char *c = out->str + start; *c; c++)
        plain &= (uint8_t)*c < 0x80 && *c != '%';
    if (!plain && out->len - start <= HOST_MAX_BYTES)
        encode_host(out, start, is_pattern);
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

/* Appends HOST:PORT in normal form. */
static void put_host(GString *out, size_t url_start, const char *at, const char *end,
                     bool is_pattern)
{
    const size_t start = out->len;
    put_unescaped(out, at, end);

    const char *written_end = out->str + out->len;
    const char *colon = find_port(out->str + start, written_end);
    const char *port = MIN(colon + 1, written_end);
    while (port[0] == '0' && g_ascii_isdigit(port[1]))
        port++;
    const size_t port_size = (size_t)(written_end - port);
    const bool implied = port_size == 0 || is_default_port(out->str + url_start, port, port_size);
    g_autofree char *kept_port = implied ? NULL : g_strdup(port);

    g_string_truncate(out, (size_t)(colon - out->str));
    finish_host(out, start, is_pattern);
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

/* Leaves dot segments as they are written. */
static void put_path_unresolved(GString *out, const char *at, const char *end)
{
    for (const char *next = NULL; at < end; at = next) {
        next = find_any(at + 1, end, "/");
        const size_t start = out->len;
        put_unescaped(out, at, next);
        if (strcmp(out->str + start, "/.") == 0 || strcmp(out->str + start, "/..") == 0)
            put_range(g_string_truncate(out, start), at, next);
    }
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
        const char *stop = find_any(authority, end, "/?#@");
        const char *at = find_any(authority, stop, ":[");
        if (at < stop && *at == '[') /* an IPv6 address, or a marker */
            return authority;
        at = MIN(at + 1, stop);
        while (at < stop && (g_ascii_isdigit(*at) || *at == '*'))
            at++;
        mark = find_any(stop, end, "@");
        if (at == stop || mark == end || memchr(authority, '\\', (size_t)(stop - authority)))
            return authority;
    }
}

/* Where each part of a URL begins. */
struct url {
    const char *authority, *host, *path, *query;
    const struct object_store *store;
};

/* `authority` follows the "://". */
static struct url split_url(const char *at, const char *authority, const char *end)
{
    struct url url = { .authority = authority, .store = object_store_of(at) };
    const char *after_password = skip_unescaped_password(authority, end);
    url.path = find_any(after_password, end, "/?#");
    const char *user_end = memrchr(after_password, '@', (size_t)(url.path - after_password));
    url.host = user_end ? user_end + 1 : after_password;
    const bool has_key = url.store && url.path < end && *url.path == '/';
    url.query = find_any(url.path, end, has_key ? "?" : "?#");
    return url;
}

/* An object store takes .. as part of a key, but many of its clients resolve it. */
static bool has_ambiguous_path(const struct url *url)
{
    const struct bytes path = { (const uint8_t *)url->path, (size_t)(url->query - url->path) };
    return text_starts(path, "/" AMBIGUOUS_MARKER) ||
           path_is_ambiguous(url->path, path.size, !url->store);
}

/* Some clients look for the @ in a.example#@b.example before they look for the fragment. */
static bool has_ambiguous_user_info(const struct url *url, const char *end, bool is_web)
{
    if (is_web && end - url->path > 1 &&
        (url->path[0] == '#' ? find_any(url->path, end, "@") < find_any(url->path, end, "/")
                             : memcmp(url->path, "?@", 2) == 0))
        return true;
    return url->host > url->authority &&
           user_info_is_ambiguous(url->authority, (size_t)(url->host - 1 - url->authority), is_web);
}

static void put_url(GString *out, const char *at, const char *authority, const char *end,
                    bool is_pattern)
{
    const size_t start = out->len;
    put_range(out, at, authority);
    lower_from(out, start);
    const bool is_web = scheme_is_web(out->str + start, out->len - start - strlen("://"));
    const struct url url = split_url(at, authority, end);
    if (has_ambiguous_user_info(&url, end, is_web)) {
        g_string_append(out, AMBIGUOUS_MARKER);
        return;
    }
    if (url.store && url.store->has_container)
        put_container(out, authority, url.host);
    /* Some clients decode an escape in a host, some refuse it, and some look it up as it is. */
    if (is_web && !is_pattern && find_any(url.host, url.path, "%") < url.path)
        put_range(out, url.host, url.path);
    else
        put_host(out, start, url.host, url.path, is_pattern);
    /* In https://https://host, the second colon is no empty port. */
    if (url.query - url.path >= 2 && memcmp(url.path - 1, "://", 3) == 0 &&
        out->str[out->len - 1] != ':')
        put_u8(out, ':');
    if (has_ambiguous_path(&url))
        put_path_unresolved(out, url.path, url.query);
    else
        put_path(out, url.path, url.query);
    put_query(out, url.query, find_any(url.query, end, "#"));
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
        put_url(out, scheme, authority, text, false);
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

static void put_resource(GString *out, const char *text, size_t size, bool is_pattern)
{
    const char *const end = text + size;
    const char *scheme = NULL;
    const char *authority = find_url(text, end, &scheme);
    const char *colon = authority ? NULL : find_tunnel_port(text, end);
    if (authority && scheme == text) {
        put_url(out, text, authority, end, is_pattern);
    } else if (colon) {
        const size_t start = out->len;
        put_range(out, text, colon);
        finish_host(out, start, is_pattern);
        put_range(out, colon, end);
    } else {
        url_append_prose(out, text, size);
    }
}

void url_append_resource(GString *out, const char *text, size_t size)
{
    put_resource(out, text, size, false);
}

bool url_has_ambiguous_path(const char *text, size_t size)
{
    if (G_LIKELY(!path_may_be_ambiguous(text, size)))
        return false;
    const char *scheme = NULL;
    const char *authority = find_url(text, text + size, &scheme);
    if (!authority || scheme != text)
        return path_is_ambiguous(text, size, false);
    const struct url url = split_url(text, authority, text + size);
    /* Some servers take all of a file: URL for its path. */
    return has_ambiguous_path(&url) ||
           (g_ascii_strncasecmp(text, "file:", strlen("file:")) == 0 &&
            path_is_ambiguous(url.query, (size_t)(text + size - url.query), false));
}

void url_mark_ambiguous_path(GString *resource, bool loses_text)
{
    const char *scheme = NULL;
    const char *authority = find_url(resource->str, resource->str + resource->len, &scheme);
    const bool is_url = authority && scheme == resource->str;
    const char *path = is_url ? authority + strcspn(authority, "/?") : resource->str;
    const char *marker = is_url ? "/" AMBIGUOUS_MARKER : AMBIGUOUS_MARKER;
    if ((is_url ? *path == '/' : loses_text) && !g_str_has_prefix(path, marker))
        g_string_insert(resource, path - resource->str, marker);
}

char *url_normalise(const char *text)
{
    GString *out = g_string_new(NULL);
    put_resource(out, text, strlen(text), true);
    return g_string_free(out, FALSE);
}

#include "policy/pattern.h"

#include "event/url.h"

#include <string.h>

/* The port that a URL means when it names none. */
static const struct {
    const char *scheme;
    const char *port;
} default_ports[] = {
    { "https", "443" },       { "http", "80" },    { "wss", "443" },    { "ws", "80" },
    { "ftp", "21" },          { "ssh", "22" },     { "sftp", "22" },    { "postgres", "5432" },
    { "postgresql", "5432" }, { "mysql", "3306" }, { "redis", "6379" }, { "mongodb", "27017" },
};

static bool part_equals(struct text_part part, const char *text)
{
    return part.text && part.size == strlen(text) && memcmp(part.text, text, part.size) == 0;
}

static struct text_part default_port(struct text_part scheme)
{
    for (size_t i = 0; i < G_N_ELEMENTS(default_ports); i++)
        if (part_equals(scheme, default_ports[i].scheme))
            return (struct text_part){ default_ports[i].port, strlen(default_ports[i].port),
                                       false };
    return (struct text_part){ 0 };
}

/* The CONTAINER of CONTAINER@HOST, whose text is NULL if there is none. */
static struct text_part container_of(const struct location *location)
{
    const struct text_part host = location->host;
    const char *mark = location->scheme.text ? memchr(host.text, '@', host.size) : NULL;
    if (!mark || !url_may_name_container(location->scheme.text) ||
        memchr(host.text, '\\', host.size))
        return (struct text_part){ 0 };
    return text_part_within(host, host.text, mark);
}

static struct text_part host_without_container(const struct location *location)
{
    const struct text_part host = location->host;
    const struct text_part container = container_of(location);
    return container.text
               ? text_part_within(host, host.text + container.size + 1, host.text + host.size)
               : host;
}

bool pattern_compile(const char *text, struct arena *arena, struct location *pattern,
                     GError **error)
{
    g_autofree char *normal = url_normalise(text);
    const struct location written = location_of(text);
    const struct location compiled = location_of(arena_strdup(arena, normal));
    if (written.host.text && memchr(written.host.text, '@', written.host.size) &&
        !container_of(&compiled).text)
        return fail(error, ERROR_INPUT, "leave out the URL's user info, which is never logged");
    if (strlen(normal) > GLOB_MAX_BYTES)
        return fail(error, ERROR_INPUT, "its normal form passes %d bytes", GLOB_MAX_BYTES);
    *pattern = compiled;
    return true;
}

static bool matches_anything(const struct location *pattern)
{
    return !pattern->scheme.text && part_equals(pattern->path, "**");
}

static enum match match_host(const struct location *pattern, const struct location *location)
{
    /* Browsers end the host at a backslash, so what follows one is not surely part of it. */
    const enum match match =
        glob_match(host_without_container(pattern), GLOB_HOST, host_without_container(location));
    return match != MATCH_NO && memchr(location->host.text, '\\', location->host.size) ? MATCH_NO
                                                                                       : match;
}

/* A host pattern that ends in `**` also matches any port. */
static bool admits_any_port(const struct location *pattern)
{
    const struct text_part host = pattern->host;
    return !pattern->port.text && host.size >= 2 && memcmp(host.text + host.size - 2, "**", 2) == 0;
}

static enum match match_port(const struct location *pattern, const struct location *url)
{
    if ((!pattern->port.text && !url->port.text) || admits_any_port(pattern))
        return MATCH_YES;
    const struct text_part implied = default_port(url->scheme);
    return glob_match(pattern->port.text ? pattern->port : implied, GLOB_TEXT,
                      url->port.text ? url->port : implied);
}

static enum match both(enum match left, enum match right)
{
    return MIN(left, right);
}

/* Normalisation removes dot segments only from URLs, and not after a # in an object key. Any `..`
 * that is left may escape from the pattern. */
static bool has_parent_segment(struct text_part path)
{
    const char *end = path.text + path.size;
    for (const char *at = path.text; (at = memchr(at, '.', (size_t)(end - at))) != NULL; at++)
        if ((at == path.text || at[-1] == '/') && at + 1 < end && at[1] == '.' &&
            (at + 2 == end || at[2] == '/'))
            return true;
    return false;
}

static enum match match_path(const struct location *pattern, const struct location *location)
{
    const enum match match = glob_match(pattern->path, GLOB_PATH, location->path);
    const bool escapes = match == MATCH_YES && has_parent_segment(location->path) &&
                         !has_parent_segment(pattern->path);
    return escapes ? MATCH_UNKNOWN : match;
}

/* A pattern without a container is for the whole account. A URL without one may have lost it. */
static enum match match_container(const struct location *pattern, const struct location *url)
{
    const struct text_part wanted = container_of(pattern);
    if (!wanted.text)
        return MATCH_YES;
    const struct text_part container = container_of(url);
    return container.text ? glob_match(wanted, GLOB_TEXT, container) : MATCH_UNKNOWN;
}

static enum match match_url(const struct location *pattern, const struct location *url)
{
    /* With a redaction marker in the host, even where the host ends is unknown. */
    const enum match host = url->host.has_marker ? MATCH_UNKNOWN : match_host(pattern, url);
    if (host == MATCH_NO || glob_match(pattern->scheme, GLOB_TEXT, url->scheme) == MATCH_NO)
        return MATCH_NO;
    if (url->host.has_marker)
        return MATCH_UNKNOWN;
    const enum match authority =
        both(both(host, match_container(pattern, url)), match_port(pattern, url));
    if (authority == MATCH_NO)
        return MATCH_NO;
    return both(authority, match_path(pattern, url));
}

/* Whether a redaction marker is where a URL would have its scheme. */
static bool may_be_url(const struct location *location)
{
    return text_part_marker_at(location->path, scheme_size(location->path.text)) > 0;
}

enum match pattern_match(const struct location *pattern, const struct location *location)
{
    if (!location->path.text)
        return MATCH_NO;
    if (matches_anything(pattern))
        return MATCH_YES;
    if (location->scheme.text)
        return pattern->scheme.text ? match_url(pattern, location) : MATCH_NO;
    if (pattern->scheme.text)
        return may_be_url(location) ? MATCH_UNKNOWN : MATCH_NO;
    /* `*.example:443` names hosts, where `table:*` is a name with a colon in it. */
    if (pattern->host.text && location->host.text &&
        memchr(pattern->host.text, '.', pattern->host.size))
        return pattern_admits_tunnel(pattern, location);
    return match_path(pattern, location);
}

enum match pattern_admits_tunnel(const struct location *pattern, const struct location *tunnel)
{
    if (matches_anything(pattern))
        return MATCH_YES;
    if (!pattern->host.text)
        return MATCH_NO;
    const enum match host = match_host(pattern, tunnel);
    if (admits_any_port(pattern))
        return host;
    if (pattern->port.text)
        return both(host, glob_match(pattern->port, GLOB_TEXT, tunnel->port));
    bool port_is_known = false;
    for (size_t i = 0; i < G_N_ELEMENTS(default_ports); i++) {
        const struct text_part scheme = { default_ports[i].scheme, strlen(default_ports[i].scheme),
                                          false };
        if (glob_match(pattern->scheme, GLOB_TEXT, scheme) == MATCH_NO)
            continue;
        if (part_equals(tunnel->port, default_ports[i].port))
            return host;
        port_is_known = true;
    }
    return port_is_known ? MATCH_NO : both(host, MATCH_UNKNOWN);
}

static bool containers_may_overlap(struct text_part left, struct text_part right)
{
    return !left.text || !right.text || globs_may_overlap(left, right, GLOB_TEXT);
}

bool patterns_may_overlap(const struct location *left, const struct location *right)
{
    if (matches_anything(left) || matches_anything(right))
        return true;
    if (!left->scheme.text != !right->scheme.text)
        return false;
    if (!left->scheme.text)
        return (left->host.text && right->host.text &&
                globs_may_overlap(left->host, right->host, GLOB_HOST)) ||
               globs_may_overlap(left->path, right->path, GLOB_PATH);
    return globs_may_overlap(left->scheme, right->scheme, GLOB_TEXT) &&
           containers_may_overlap(container_of(left), container_of(right)) &&
           globs_may_overlap(host_without_container(left), host_without_container(right),
                             GLOB_HOST) &&
           globs_may_overlap(left->path, right->path, GLOB_PATH);
}

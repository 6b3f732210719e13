#include "policy/patterns/pattern.h"

#include "event/ambiguity.h"
#include "event/url.h"
#include "policy/patterns/pattern_path.h"
#include "policy/patterns/task_folders.h"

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

static struct text_part default_port(struct text_part scheme)
{
    for (size_t i = 0; i < G_N_ELEMENTS(default_ports); i++)
        if (text_part_is(scheme, default_ports[i].scheme))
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

static bool compile_literally(const char *text, struct arena *arena, struct location *pattern,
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

bool pattern_compile(const char *text, enum pattern_syntax syntax, struct arena *arena,
                     struct location *pattern, GError **error)
{
    const char *rest = NULL;
    const enum path_variable variable =
        syntax == PATTERNS_CURRENT ? variable_of_pattern(text, &rest) : VARIABLE_NONE;
    g_autofree char *whole =
        variable ? g_strconcat(text[0] == '$' ? "" : "file://", *rest ? rest : "/", NULL) : NULL;
    if (!compile_literally(whole ? whole : text, arena, pattern, error))
        return false;
    pattern->variable = variable;
    pattern->path.size -= variable && !*rest;
    pattern->has_optional_folders = syntax == PATTERNS_CURRENT && strstr(text, "/**/");
    return true;
}

static bool matches_anything(const struct location *pattern)
{
    return !pattern->scheme.text && text_part_is(pattern->path, "**");
}

/* Other schemes may have hosts such as a:1,b:2. Only a pattern that spells one out is sure of it.
 */
static enum match match_host(const struct location *pattern, const struct location *location)
{
    const struct text_part glob = host_without_container(pattern);
    const struct text_part host = host_without_container(location);
    const enum match match = glob_match(glob, GLOB_HOST, host);
    if (!location->has_ambiguous_host)
        return match;
    if (location->is_web || !location->scheme.text || memchr(host.text, '\\', host.size))
        return MATCH_UNKNOWN;
    if (match == MATCH_YES && memchr(glob.text, '*', glob.size) && host.size > 0 &&
        host_is_ambiguous(host.text, host.size))
        return MATCH_UNKNOWN;
    return match;
}

bool pattern_admits_any_port(const struct location *pattern)
{
    const struct text_part host = pattern->host;
    return !pattern->port.text && host.size >= 2 && memcmp(host.text + host.size - 2, "**", 2) == 0;
}

static enum match match_port(const struct location *pattern, const struct location *url)
{
    if ((!pattern->port.text && !url->port.text) || pattern_admits_any_port(pattern))
        return MATCH_YES;
    const struct text_part implied = default_port(url->scheme);
    return glob_match(pattern->port.text ? pattern->port : implied, GLOB_TEXT,
                      url->port.text ? url->port : implied);
}

static enum match both(enum match left, enum match right)
{
    return MIN(left, right);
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
    /* With a marker in the host, even where the host ends is unknown. */
    enum match host = url->host.has_marker ? MATCH_UNKNOWN : match_host(pattern, url);
    /* Some readers of a file: URL ignore its host, and open the local file. */
    if (host == MATCH_NO && pattern->host.size == 0 && text_part_is(url->scheme, "file"))
        host = MATCH_UNKNOWN;
    if (host == MATCH_NO || glob_match(pattern->scheme, GLOB_TEXT, url->scheme) == MATCH_NO)
        return MATCH_NO;
    if (url->host.has_marker || (url->is_web && url->has_ambiguous_host))
        return MATCH_UNKNOWN;
    const enum match authority =
        both(both(host, match_container(pattern, url)), match_port(pattern, url));
    if (authority == MATCH_NO)
        return MATCH_NO;
    return both(authority, pattern_match_path(pattern, url));
}

/* A marker may be where a URL would have its scheme. */
static bool may_be_url(const struct location *location)
{
    return text_part_marker_at(location->path, scheme_size(location->path.text)) > 0 ||
           text_may_be_url(location->path.text);
}

enum match pattern_match(const struct location *pattern, const struct location *location)
{
    if (!location->path.text || pattern->variable)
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
    return pattern_match_path(pattern, location);
}

enum match pattern_admits_tunnel(const struct location *pattern, const struct location *tunnel)
{
    if (matches_anything(pattern))
        return MATCH_YES;
    if (!pattern->host.text)
        return MATCH_NO;
    const enum match host = match_host(pattern, tunnel);
    if (pattern_admits_any_port(pattern))
        return host;
    if (pattern->port.text)
        return both(host, glob_match(pattern->port, GLOB_TEXT, tunnel->port));
    bool port_is_known = false;
    for (size_t i = 0; i < G_N_ELEMENTS(default_ports); i++) {
        const struct text_part scheme = { default_ports[i].scheme, strlen(default_ports[i].scheme),
                                          false };
        if (glob_match(pattern->scheme, GLOB_TEXT, scheme) == MATCH_NO)
            continue;
        if (text_part_is(tunnel->port, default_ports[i].port))
            return host;
        port_is_known = true;
    }
    return port_is_known ? MATCH_NO : both(host, MATCH_UNKNOWN);
}

static bool surely_admits_a_tunnel(const struct location *pattern)
{
    bool has_port = pattern->port.text || (pattern->host.text && pattern_admits_any_port(pattern));
    for (size_t i = 0; !has_port && i < G_N_ELEMENTS(default_ports); i++)
        has_port = glob_match(pattern->scheme, GLOB_TEXT, text_part_of(default_ports[i].scheme));
    return matches_anything(pattern) || (pattern->host.text && has_port);
}

bool patterns_may_share_tunnel(const struct location *left, const struct location *right)
{
    return surely_admits_a_tunnel(left) && surely_admits_a_tunnel(right) &&
           (matches_anything(left) || matches_anything(right) ||
            globs_may_overlap(left->host, right->host, GLOB_HOST));
}

static bool containers_may_overlap(struct text_part left, struct text_part right)
{
    return !left.text || !right.text || globs_may_overlap(left, right, GLOB_TEXT);
}

/* One task's project may be anywhere in its home, or in any other folder. */
static bool paths_may_overlap(const struct location *left, const struct location *right)
{
    return left->variable != right->variable ||
           globs_may_overlap(left->path, right->path,
                             left->has_optional_folders || right->has_optional_folders
                                 ? GLOB_FOLDERS
                                 : GLOB_PATH);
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
               paths_may_overlap(left, right);
    return globs_may_overlap(left->scheme, right->scheme, GLOB_TEXT) &&
           containers_may_overlap(container_of(left), container_of(right)) &&
           globs_may_overlap(host_without_container(left), host_without_container(right),
                             GLOB_HOST) &&
           paths_may_overlap(left, right);
}

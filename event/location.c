#include "event/location.h"

#include "event/ambiguity.h"
#include "event/redact/digest.h"

#include <glib.h>
#include <string.h>

enum {
    MARKER_WINDOW = 64, /* longer than any marker */
    PORT_MAX = 65535,
};

struct text_part text_part_of(const char *text)
{
    if (!text)
        return (struct text_part){ 0 };
    return text_part_between(text, text + strlen(text));
}

struct text_part text_part_between(const char *start, const char *end)
{
    struct text_part part = { start, (size_t)(end - start), false };
    if (part.size > 0 && memchr(start, '[', part.size)) {
        size_t marker_size = 0;
        marker_find(start, end, &marker_size);
        part.has_marker =
            marker_size > 0 || memmem(start, part.size, AMBIGUOUS_MARKER, strlen(AMBIGUOUS_MARKER));
    }
    return part;
}

size_t text_part_marker_at(struct text_part part, size_t offset)
{
    if (!part.has_marker || offset >= part.size || part.text[offset] != '[')
        return 0;
    const char *at = part.text + offset;
    size_t size = strlen(AMBIGUOUS_MARKER);
    if (size <= part.size - offset && memcmp(at, AMBIGUOUS_MARKER, size) == 0)
        return size;
    return marker_find(at, at + MIN(part.size - offset, MARKER_WINDOW), &size) == at ? size : 0;
}

size_t scheme_size(const char *text)
{
    const char *at = text;
    while (g_ascii_isalnum(*at) || *at == '+' || *at == '-' || *at == '.' || *at == '*')
        at++;
    return (size_t)(at - text);
}

struct text_part text_part_within(struct text_part whole, const char *start, const char *end)
{
    return whole.has_marker ? text_part_between(start, end)
                            : (struct text_part){ start, (size_t)(end - start), false };
}

/* Sets the host, and the port if there is one. */
static void split_authority(struct location *location, struct text_part authority)
{
    const char *end = authority.text + authority.size;
    const char *port = end;
    while (port > authority.text && (g_ascii_isdigit(port[-1]) || port[-1] == '*'))
        port--;
    location->host = authority;
    if (port < end && port > authority.text && port[-1] == ':') {
        location->host.size = (size_t)(port - 1 - authority.text);
        location->port = text_part_between(port, end);
    }
}

static bool is_unusual(struct text_part path)
{
    char previous = '\0';
    for (size_t i = 0; i < path.size; previous = path.text[i++]) {
        const char c = path.text[i];
        if (g_ascii_isalnum(c))
            continue;
        if (c == '%' || c == '\\' || c == ';' || (int8_t)c <= ' ' ||
            (c == previous && (c == '/' || c == '.')))
            return true;
    }
    return false;
}

static void note_ambiguity(struct location *location)
{
    const struct text_part path = location->path;
    const struct text_part port = location->port;
    location->is_web = scheme_is_web(location->scheme.text, location->scheme.size);
    location->has_ambiguous_host =
        location->host.text && (host_is_ambiguous(location->host.text, location->host.size) ||
                                (port.text && g_ascii_strtoull(port.text, NULL, 10) > PORT_MAX));
    location->has_unusual_path = is_unusual(path);
    location->has_ambiguous_path =
        (path.has_marker &&
         g_str_has_prefix(path.text + (location->scheme.text != NULL), AMBIGUOUS_MARKER)) ||
        (location->has_unusual_path && path_is_ambiguous(path.text, path.size, false));
}

struct location location_of(const char *text)
{
    const struct text_part whole = text_part_of(text);
    struct location location = { .path = whole };
    if (!text)
        return location;
    const char *scheme_end = text + scheme_size(text);
    if (scheme_end > text && g_str_has_prefix(scheme_end, "://")) {
        const char *authority = scheme_end + strlen("://");
        const char *path = authority + strcspn(authority, "/?");
        location.scheme = text_part_within(whole, text, scheme_end);
        split_authority(&location, text_part_within(whole, authority, path));
        location.path = *path == '/' ? text_part_within(whole, path, strchrnul(path, '?'))
                                     : (struct text_part){ "/", 1, false };
    } else if (!strpbrk(text, "/?@ ")) {
        split_authority(&location, whole);
        if (!location.port.text)
            location.host = (struct text_part){ 0 };
    }
    note_ambiguity(&location);
    return location;
}

#include "event/location.h"

#include "event/redact/digest.h"

#include <glib.h>
#include <string.h>

enum {
    MARKER_WINDOW = 64 /* longer than any marker */
};

struct text_part text_part_of(const char *text)
{
    if (!text)
        return (struct text_part){ 0 };
    return text_part_between(text, text + strlen(text));
}

struct text_part text_part_between(const char *start, const char *end)
{
    size_t marker_size = 0;
    marker_find(start, end, &marker_size);
    return (struct text_part){ start, (size_t)(end - start), marker_size > 0 };
}

size_t text_part_marker_at(struct text_part part, size_t offset)
{
    if (!part.has_marker || offset >= part.size || part.text[offset] != '[')
        return 0;
    const char *at = part.text + offset;
    size_t size = 0;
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
    return location;
}

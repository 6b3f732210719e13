#include "event/location.h"

#include "event/redact/digest.h"

#include <glib.h>
#include <string.h>

enum {
    MARKER_WINDOW = 64 /* longer than any marker */
};

struct subject subject_of(const char *text)
{
    if (!text)
        return (struct subject){ 0 };
    return subject_between(text, text + strlen(text));
}

struct subject subject_between(const char *start, const char *end)
{
    size_t marker_size = 0;
    marker_find(start, end, &marker_size);
    return (struct subject){ start, (size_t)(end - start), marker_size > 0 };
}

size_t subject_marker_at(struct subject subject, size_t offset)
{
    if (!subject.has_marker || offset >= subject.size || subject.text[offset] != '[')
        return 0;
    const char *at = subject.text + offset;
    size_t size = 0;
    return marker_find(at, at + MIN(subject.size - offset, MARKER_WINDOW), &size) == at ? size : 0;
}

size_t scheme_size(const char *text)
{
    const char *at = text;
    while (g_ascii_isalnum(*at) || *at == '+' || *at == '-' || *at == '.' || *at == '*')
        at++;
    return (size_t)(at - text);
}

struct subject part_of(struct subject whole, const char *start, const char *end)
{
    return whole.has_marker ? subject_between(start, end)
                            : (struct subject){ start, (size_t)(end - start), false };
}

/* Sets the host, and the port if there is one. */
static void split_authority(struct location *location, struct subject authority)
{
    const char *end = authority.text + authority.size;
    const char *port = end;
    while (port > authority.text && (g_ascii_isdigit(port[-1]) || port[-1] == '*'))
        port--;
    location->host = authority;
    if (port < end && port > authority.text && port[-1] == ':') {
        location->host.size = (size_t)(port - 1 - authority.text);
        location->port = subject_between(port, end);
    }
}

struct location location_of(const char *text)
{
    const struct subject whole = subject_of(text);
    struct location location = { .path = whole };
    if (!text)
        return location;
    const char *scheme_end = text + scheme_size(text);
    if (scheme_end > text && g_str_has_prefix(scheme_end, "://")) {
        const char *authority = scheme_end + strlen("://");
        const char *path = authority + strcspn(authority, "/?");
        location.scheme = part_of(whole, text, scheme_end);
        split_authority(&location, part_of(whole, authority, path));
        location.path = *path == '/' ? part_of(whole, path, strchrnul(path, '?'))
                                     : (struct subject){ "/", 1, false };
    } else if (!strpbrk(text, "/?@ ")) {
        split_authority(&location, whole);
        if (!location.port.text)
            location.host = (struct subject){ 0 };
    }
    return location;
}

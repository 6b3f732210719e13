/* A resource or recipient split into scheme, host, port and path. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A substring of a borrowed C string. */
struct text_part {
    const char *text;
    size_t size;
    bool has_marker; /* it holds a redaction or truncation marker */
};

/* A NULL string gives an empty part. */
struct text_part text_part_of(const char *text);
struct text_part text_part_between(const char *start, const char *end);
struct text_part text_part_within(struct text_part whole, const char *start, const char *end);

/* The size of the marker that starts at `offset`, or 0. */
size_t text_part_marker_at(struct text_part part, size_t offset);

/* A stored resource or recipient, or a pattern for one, in parts that borrow from its text:
 *
 *     https://api.example:8443/reports/7?page     a URL: scheme, host, port, path; no query
 *     api.example:443                             host and port, and all of it as the path
 *     ledger/accounts                             only a path
 *
 * An object store's CONTAINER@ counts as part of the host. A part that is not there has a NULL
 * text. */
struct location {
    struct text_part scheme;
    struct text_part host;
    struct text_part port;
    struct text_part path;
};

/* The length of the prefix that could be a URL scheme, or a pattern for one. */
size_t scheme_size(const char *text);

/* `text` may be NULL. */
struct location location_of(const char *text);

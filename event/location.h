/* A resource or recipient split into scheme, host, port and path. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All or part of a borrowed C string. */
struct text_part {
    const char *text;
    size_t size;
    bool has_marker; /* redaction took something out of it */
};

/* A NULL text gives an empty part. */
struct text_part text_part_of(const char *text);
struct text_part text_part_between(const char *start, const char *end);
struct text_part text_part_within(struct text_part whole, const char *start, const char *end);

/* The size of the marker that starts here, or 0. */
size_t text_part_marker_at(struct text_part input, size_t offset);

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

/* How much of a text's start could be a scheme, or a pattern for one. */
size_t scheme_size(const char *text);

/* `text` may be NULL. */
struct location location_of(const char *text);

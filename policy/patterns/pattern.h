/* Patterns for resources and recipients. A URL is matched part by part, so no wildcard can reach
 * from the host into the path. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "policy/patterns/pattern_glob.h"

/* Any of several patterns. An empty list sets no limit. */
struct pattern_list {
    struct location *patterns;
    size_t count;
    bool is_optional; /* it also matches an event without that field */
};

/* Whether the list sets no limit on this name, which may be absent. */
static inline bool pattern_list_is_open(const struct pattern_list *list,
                                        const struct location *name)
{
    return list->count == 0 || (list->is_optional && !name->path.text);
}

/* A registered version keeps the meaning that its patterns had then. */
enum pattern_syntax {
    PATTERNS_FORMAT_1, /* without variables; a `**` between two slashes needs both slashes */
    PATTERNS_CURRENT,
};

/* Normalises a pattern as the log's URLs are. Its strings live in the arena. Fails with
 * ERROR_INPUT. */
MUST_CHECK bool pattern_compile(const char *text, enum pattern_syntax syntax, struct arena *arena,
                                struct location *pattern, GError **error);

/* Turns a pattern for a bare path into one for the file: URL of that path. */
static inline void pattern_make_file_url(struct location *pattern)
{
    pattern->scheme = text_part_of("file");
    pattern->host = text_part_of("");
    pattern->port = (struct text_part){ 0 };
}

enum match pattern_match(const struct location *pattern, const struct location *location);

/* True if it names no port and its host ends in `**`. */
bool pattern_admits_any_port(const struct location *pattern);

/* Whether the pattern admits anything at the host and port of a tunnel. */
enum match pattern_admits_tunnel(const struct location *pattern, const struct location *tunnel);

/* False only if nothing matches both. */
bool patterns_may_overlap(const struct location *left, const struct location *right);

/* False only if no tunnel is surely admitted by both. */
bool patterns_may_share_tunnel(const struct location *left, const struct location *right);

/* Matches constant PCRE patterns at the start of a string. Each is compiled on first use.
 * Thread-safe. */
#pragma once

#include "base/bytes.h"

/* Declare one static, with only its `pattern` set. */
struct prefix {
    const char *pattern;
    GRegex *compiled;
};

/* If the text starts with a match, drops that from it. */
bool prefix_skip(struct prefix *prefix, struct bytes *text);

/* The same, and gives the first `count` groups, which lie within the text. */
bool prefix_take(struct prefix *prefix, struct bytes *text, struct bytes *groups, size_t count);

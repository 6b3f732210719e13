/* Where a name begins and ends inside a longer text. "ann@example.com" is whole in
 * "to=ann@example.com." but not in "jo-ann@example.com" or "ann@example.com.au". All strings are
 * valid UTF-8. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    NAME_WORDS_MAX = 8
};

/* Whether the `size` bytes from `at` are neither part of a longer word, nor joined to another word
 * by punctuation that names contain. */
bool name_is_whole(const char *text, const char *at, size_t size);

/* Whether they begin a path's segment, and punctuation follows, as before a file's extension. */
bool name_starts_file_name(const char *text, const char *at, size_t size);

/* Whether a whole name may yet be the end or the beginning of someone else's. That needs less in a
 * text that `is_one_name`, such as a principal: there "Jo Ann" and "jo=ann@example.com" are others.
 */
bool name_is_unclear(const char *text, const char *at, size_t size, bool is_one_name);

/* Whether they are not part of a longer word. Unlike name_is_whole(), it ignores punctuation. */
bool name_is_delimited(const char *text, const char *at, size_t size);

/* The text with its %XX escapes decoded, in `scratch`; NULL if it has no percent sign. */
const char *name_unescape(const char *text, GString *scratch);

/* The same for every escape that redaction sees through, to any depth. */
const char *name_unescape_fully(const char *text, GString *scratch);

/* The name is valid only during the call. */
typedef void name_visitor(const char *name, void *context);

/* Visits each run of up to NAME_WORDS_MAX words that may be a whole name or start a file's. */
void names_visit(const char *text, name_visitor *visit, void *context);

/* The longest run that names_visit() gives from a name's first word on, and so finds wherever the
 * name is whole; NULL if it has no word. The caller frees it. */
char *name_leading_words(const char *name);

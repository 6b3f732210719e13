/* All printing. Results go to stdout and diagnostics to stderr. Agents write the texts that we
 * show, so whatever is meant for a person has its control and bidi characters escaped. main()
 * checks at the end that stdout took everything. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

#include <stdbool.h>
#include <stdint.h>

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_QUIET,
    STYLE_GOOD,
    STYLE_CHANGE,
    STYLE_DENIED,
};

/* Whether styles show: by --color, else on a terminal unless NO_COLOR or TERM=dumb says no. */
void output_set_colour(bool colour);
bool output_has_colour(void);

/* The escape sequence that starts a style, or NULL for a plain one and without colour. */
const char *style_sequence(enum style style);

/* Makes any bytes safe to show on one line. The caller frees the result. */
char *escape_for_people(const char *text);

/* One line for a person. All of it is escaped, so it cannot hold a line end; "%s", "" is a blank
 * line. */
void print_line(enum style style, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A blank line, and then the heading of a section. */
void print_section(const char *heading);

/* One line of JSON, for a program. */
void print_json(const json_t *value);

/* Bytes as they are. */
void print_bytes(const void *bytes, size_t size);

/* Whether a write to stdout has failed, so that a long listing can stop early. */
bool output_failed(void);

/* Whether stdout is a pipe that nobody reads any more, found out without writing to it. */
bool output_reader_left(void);

/* Flushes stdout, and fails if any of it was lost, unless its reader simply left. */
MUST_CHECK bool output_flush(GError **error);

/* "aalog: " and an escaped line, on stderr. */
void print_diagnostic(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Short texts for people, returned by value: print_line(..., "%s", format_count(n).text). */
struct phrase {
    char text[80];
};

struct phrase format_count(uint64_t count);                    /* 12,345 */
struct phrase format_count_if_any(uint64_t count);             /* nothing for 0 */
struct phrase format_plural(uint64_t count, const char *noun); /* 1 task, 2 tasks */
struct phrase format_bytes(uint64_t bytes);                    /* 1.2 MB */
struct phrase format_time(int64_t time);                       /* 2026-03-01 02:00:00Z */

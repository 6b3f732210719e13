/* Where a command's results and diagnostics go. Everything in report/ writes through one of these,
 * and keeps no other state, so several commands can run in one process at once.
 *
 * One thread at a time prints results. Any thread may print a diagnostic. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

#include <stdint.h>
#include <stdio.h>

struct record_source;

/* Set the streams, and zero whatever is not needed. */
typedef struct output {
    FILE *results, *diagnostics; /* borrowed */
    bool colour;
    /* Called once, before the first byte of results. It can start a pager. */
    void (*before_results)(void);
    /* Borrowed while records come from a cluster, and otherwise NULL: see references.h. */
    const struct record_source *cluster;

    _Atomic int write_errno;    /* why writing results failed; stdio only remembers that it did */
    GHashTable *damaged_blocks; /* see damage_report.h */
} Output;

void output_clear(struct output *out);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_QUIET,
    STYLE_GOOD,
    STYLE_CHANGE,
    STYLE_DENIED,
};

/* One line for a person. All of it passes through escape_for_people(), so it cannot hold a newline.
 */
void print_line(struct output *out, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void print_blank_line(struct output *out);

/* A blank line, and then the heading of a section. */
void print_section(struct output *out, const char *heading);

/* One line of JSON, for a program. */
void print_json(struct output *out, const json_t *value);

/* These two escape nothing. */
void print_bytes(struct output *out, const void *bytes, size_t size);
void print_string(struct output *out, const char *text);

/* "aalog: " and an escaped line, on the stream for diagnostics. */
void print_diagnostic(struct output *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, as the `notice` callback of a follower, shipper, forwarder or gate. */
void print_notice(const char *message, void *output);

/* Whether writing results has failed, so that a long listing can stop early. */
bool output_failed(const struct output *out);

/* Whether the results go to a pipe that nobody reads any more. It writes nothing to find out. */
bool output_reader_left(const struct output *out);

/* Flushes the results. Fails if any were lost, unless the cause is a closed pipe. */
MUST_CHECK bool output_flush(struct output *out, GError **error);

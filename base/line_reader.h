/* Reads an untrusted text file a line at a time, in bounded memory. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

enum {
    LINE_BYTES_MAX = 32 << 20 /* the largest record, in base64 */
};

typedef struct line_reader {
    FILE *file;
    const char *path; /* borrowed */
    GString *text;    /* the current line, without a BOM or the space around it */
    uint64_t number;
    GError *error;
} LineReader;

/* Stands at the first line that is not blank, and fails if there is none. `-` is stdin. */
MUST_CHECK bool line_reader_open(struct line_reader *lines, const char *path, GError **error);
void line_reader_clear(struct line_reader *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LineReader, line_reader_clear)

/* Both are false at the end and after a fault. The second skips blank lines. */
bool line_reader_next(struct line_reader *lines);
bool line_reader_next_filled(struct line_reader *lines);

/* Tells those two apart: false, with the error, after a fault. */
MUST_CHECK bool line_reader_check(struct line_reader *lines, GError **error);

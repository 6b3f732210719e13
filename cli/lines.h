/* Reads an untrusted text file a line at a time, in bounded memory. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

enum {
    LINE_BYTES_MAX = 32 << 20 /* the largest record, in base64 */
};

typedef struct lines {
    FILE *file;
    const char *path; /* borrowed */
    GString *text;    /* the current line, without a BOM or the space around it */
    uint64_t number;
    GError *error;
} Lines;

/* Stands at the first line that is not blank, and fails if there is none. `-` is stdin. */
MUST_CHECK bool lines_open(struct lines *lines, const char *path, GError **error);
void lines_clear(struct lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_clear)

/* Both are false at the end and after a fault. The second skips blank lines. */
bool lines_next(struct lines *lines);
bool lines_next_filled(struct lines *lines);

/* Tells those two apart: false, with the error, after a fault. */
MUST_CHECK bool lines_were_read(struct lines *lines, GError **error);

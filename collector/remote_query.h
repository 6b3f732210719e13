/* The protocol between a remote reader and `serve`. A query is a JSON array of a command line's
 * words. Its answer is a sequence of frames, the last of which is FRAME_STATUS:
 *
 *     type (1 byte) | size (4 bytes, little-endian) | content */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/json/json.h"

#define REMOTE_QUERY_PATH "/v1/questions"
#define ANSWER_TYPE "application/vnd.aalog.answer"

enum {
    REMOTE_QUERY_MAX_BYTES = 64 << 10,
    FRAME_HEAD_BYTES = 5,
    FRAME_MAX_BYTES = 64 << 10,
};

enum frame_type {
    FRAME_OUTPUT = 'o',
    FRAME_DIAGNOSTICS = 'e',
    FRAME_KEEPALIVE = 'p', /* empty: the server is still at work */
    FRAME_STATUS = 's',    /* one byte: the exit status */
};

bool remote_query_allows_command(const char *name);

/* Whether a reader may give this flag. None of them names a file or a log. */
bool remote_query_allows_flag(const char *name);

/* The words, ending in NULL, which the caller frees. ERROR_USAGE unless they are an array of
 * strings that starts with an allowed command. Flags can be checked only once they are parsed. */
MUST_CHECK char **remote_query_words(const json_t *query, GError **error);

/* The set of what those words ask about: the operands, and the values of the filters that take any
 * text. The caller unrefs it. */
GHashTable *remote_query_subjects(char *const *words);

void frame_append(GString *out, enum frame_type type, const void *content, size_t size);

/* Joins the pieces of lines that a container runtime or journald has split, stream by stream. */
#pragma once

#include "collector/envelopes/envelope.h"

enum {
    SPLIT_LINES_MAX = 1024 /* that are unfinished at once */
};

struct split_line {
    GString *text;
    const char *problem; /* NULL, or why it must be refused */
    uint64_t stream;
    enum piece last_piece;
};

typedef struct split_line SplitLine;
void split_line_free(struct split_line *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitLine, split_line_free)

/* All unfinished lines together hold no more than `max_size` bytes. */
struct line_pieces *line_pieces_new(size_t max_size);
void line_pieces_free(struct line_pieces *pieces);

bool line_pieces_are_waiting(const struct line_pieces *pieces);
bool line_pieces_has_stream(const struct line_pieces *pieces, uint64_t stream);

/* Returns the line once it has its last piece, or an older line that had to be evicted. The caller
 * frees it. */
struct split_line *line_pieces_add(struct line_pieces *pieces, uint64_t stream, struct bytes text,
                                   enum piece piece);

/* At the end of the input: removes and returns the oldest unfinished line, or NULL. The caller
 * frees it. */
struct split_line *line_pieces_take_unfinished(struct line_pieces *pieces);

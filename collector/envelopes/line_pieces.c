#include "collector/envelopes/line_pieces.h"

struct line_pieces {
    GPtrArray *lines; /* oldest first */
    size_t size, max_size;
};

void split_line_free(struct split_line *line)
{
    if (!line)
        return;
    g_string_free(line->text, TRUE);
    g_free(line);
}

static void free_line(void *line)
{
    split_line_free(line);
}

struct line_pieces *line_pieces_new(size_t max_size)
{
    struct line_pieces *pieces = g_new(struct line_pieces, 1);
    *pieces = (struct line_pieces){ g_ptr_array_new_with_free_func(free_line), 0, max_size };
    return pieces;
}

void line_pieces_free(struct line_pieces *pieces)
{
    if (!pieces)
        return;
    g_ptr_array_unref(pieces->lines);
    g_free(pieces);
}

bool line_pieces_are_waiting(const struct line_pieces *pieces)
{
    return pieces->lines->len > 0;
}

/* The index of the stream's line, or the number of lines if it has none. */
static guint position_of(const struct line_pieces *pieces, uint64_t stream)
{
    guint position = 0;
    while (position < pieces->lines->len &&
           ((const struct split_line *)pieces->lines->pdata[position])->stream != stream)
        position++;
    return position;
}

bool line_pieces_has_stream(const struct line_pieces *pieces, uint64_t stream)
{
    return position_of(pieces, stream) < pieces->lines->len;
}

static struct split_line *take(struct line_pieces *pieces, guint position)
{
    struct split_line *line = g_ptr_array_steal_index(pieces->lines, position);
    pieces->size -= line->text->len;
    return line;
}

/* A line that is too large stays, without its text, so that its other pieces are not read. */
static void append(struct line_pieces *pieces, struct split_line *line, struct bytes text)
{
    if (line->problem)
        return;
    if (text.size <= pieces->max_size - pieces->size) {
        put_bytes(line->text, text.at, text.size);
        pieces->size += text.size;
        return;
    }
    line->problem = "the line is too large once its pieces are joined";
    pieces->size -= line->text->len;
    g_string_free(line->text, TRUE);
    line->text = g_string_new(NULL);
}

struct split_line *line_pieces_add(struct line_pieces *pieces, uint64_t stream, struct bytes text,
                                   enum piece piece)
{
    const guint position = position_of(pieces, stream);
    if (position == pieces->lines->len) {
        struct split_line *first = g_new(struct split_line, 1);
        *first = (struct split_line){ .text = g_string_new(NULL), .stream = stream };
        g_ptr_array_add(pieces->lines, first);
    }
    struct split_line *line = pieces->lines->pdata[position];
    append(pieces, line, text);
    line->last_piece = piece;
    if (piece == PIECE_LAST)
        return take(pieces, position);
    /* The oldest is the most likely to be that of a container which was killed. */
    return pieces->lines->len > SPLIT_LINES_MAX ? line_pieces_take_unfinished(pieces) : NULL;
}

struct split_line *line_pieces_take_unfinished(struct line_pieces *pieces)
{
    if (pieces->lines->len == 0)
        return NULL;
    struct split_line *line = take(pieces, 0);
    if (!line->problem && line->last_piece == PIECE_PARTIAL)
        line->problem = "a line was cut into pieces, and its last piece is missing";
    return line;
}

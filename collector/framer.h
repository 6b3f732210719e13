/* Splits a stream of text into items: the lines of JSON Lines, the elements of a JSON array, or
 * indented objects one after another. It does not check that an item is JSON. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct item {
    struct bytes text;   /* borrowed for the call */
    uint64_t line;       /* where it starts, from 1 */
    const char *problem; /* NULL, or why it must be refused: `text` is then only its start */
};

enum framing {
    FRAMING_JSON,  /* as above; a line that is not JSON is an item too */
    FRAMING_LINES, /* each line that is not blank, without the space at its end */
    FRAMING_WHOLE, /* all of the input, untouched, even if it is empty */
};

typedef void item_visitor(const struct item *item, void *context);

typedef struct framer Framer;

/* No more than about `max_size` bytes of an item are ever held. */
struct framer *framer_new(size_t max_size, item_visitor *visit, void *context);
void framer_free(struct framer *framer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Framer, framer_free)

/* Call it before the first framer_push(). The default is FRAMING_JSON. */
void framer_set_framing(struct framer *framer, enum framing framing);

/* Text may be split anywhere. It fails, with ERROR_INPUT and before any item, only for UTF-16. */
MUST_CHECK bool framer_push(struct framer *framer, struct bytes text, GError **error);

/* Visits the last item, which needs no line end. */
void framer_finish(struct framer *framer);

/* The line that the next byte belongs to. */
uint64_t framer_line(const struct framer *framer);

/* Whether the framer is reading lines, and has no partial line. */
bool framer_is_between_lines(const struct framer *framer);

/* Takes items out of their envelopes, and has the format read what is inside.
 *
 * An object is offered to the format first, and is opened only if the format refuses it. So a plain
 * log costs nothing, and no member can make a format's own record pass for an envelope. A line's
 * prefix is taken off first, since a format might take it for a column. */
#pragma once

#include "collector/sources/source_format.h"

enum {
    ENVELOPE_DEPTH_MAX = 8
};

/* Texts are borrowed for the call. */
struct unwrapper_listener {
    /* As a format's `read`. */
    bool (*read)(struct bytes text, const struct envelope_info *note, void *context,
                 GError **error);
    void (*refused)(const char *cause, void *context);
    void (*skipped)(void *context);
};

/* Everything is borrowed for the unwrapper's life. */
struct unwrapper_options {
    const struct source_format *format;
    const struct mapping *mapping;
    size_t max_size; /* of lines whose pieces are being joined */
    const struct unwrapper_listener *listener;
    void *context;
};

struct unwrapper *unwrapper_new(const struct unwrapper_options *options);
void unwrapper_free(struct unwrapper *unwrapper);

void unwrapper_push(struct unwrapper *unwrapper, struct bytes item);

/* Whether a line has come in part. */
bool unwrapper_is_waiting(const struct unwrapper *unwrapper);

/* Reads or refuses such lines. */
void unwrapper_finish(struct unwrapper *unwrapper);

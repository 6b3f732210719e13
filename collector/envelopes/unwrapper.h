/* Removes the envelopes around an item, and passes the content to the source format.
 *
 * An object goes to the format first, and is tried as an envelope only if the format refuses it. So
 * a plain log pays nothing, and no member can disguise a format's own record as an envelope. A
 * line's prefix is removed first, since a format might mistake it for a column. */
#pragma once

#include "collector/sources/source_format.h"

enum {
    ENVELOPE_DEPTH_MAX = 8
};

/* Strings are borrowed for the call. */
struct unwrapper_listener {
    /* As a format's `read`. */
    bool (*read)(struct bytes text, const struct envelope_info *envelope, void *context,
                 GError **error);
    void (*refused)(const char *cause, void *context);
    void (*skipped)(void *context);
};

/* Everything is borrowed for the unwrapper's lifetime. */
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

/* Whether a split line is still waiting for more pieces. */
bool unwrapper_is_waiting(const struct unwrapper *unwrapper);

/* At the end of the input: reads or refuses the lines that are still unfinished. */
void unwrapper_finish(struct unwrapper *unwrapper);

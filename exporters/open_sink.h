/* Turns a destination into a sink of the type that its URL names. */
#pragma once

#include "exporters/sinks/sink.h"
#include "net/client/destination.h"

/* An open sink, which owns its settings. */
typedef struct sink {
    const struct sink_type *type;
    struct sink_settings settings;
    void *state; /* what the type's functions take */
} Sink;

/* Checks the URL and its options, reads the secret and the headers, and makes no connection. The
 * destination must outlive the sink. `stopping` may be NULL. */
MUST_CHECK struct sink *sink_open(const struct destination *destination,
                                  bool (*stopping)(void *context), void *context, GError **error);
void sink_close(struct sink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_close)

/* Where to forward to, as the command line or the configuration says it. */
#pragma once

#include "exporters/sinks/sink.h"

/* It owns its texts. All but `url` may be NULL. */
typedef struct destination {
    char *name; /* of a configured sink; it then names the cursor, in place of the URL */
    char *url;  /* the sink's options are in its query */
    char *secret_file, *secret_env;
    char *ca_file, *cert_file, *key_file;
} Destination;

void destination_clear(struct destination *destination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Destination, destination_clear)

/* The name, else the URL without its query. For a destination that sink_open() accepts, it holds
 * no secret. The caller frees it. */
char *destination_label(const struct destination *destination);

/* An open sink, which owns its settings. */
typedef struct sink {
    const struct sink_type *type;
    struct sink_settings settings;
    void *state; /* what the type's functions take */
} Sink;

/* Checks the URL and its options, reads the secret, and reaches out to nothing. The destination
 * must outlive the sink. `stopping` may be NULL. */
MUST_CHECK struct sink *sink_open(const struct destination *destination,
                                  bool (*stopping)(void *context), void *context, GError **error);
void sink_close(struct sink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_close)

/* A sink is a place that records are forwarded to. Each type of sink is defined in one file of this
 * directory, and listed in sinks.c.
 *
 * The forwarder owns cursors, waiting and retrying. A sink only encodes, and makes one attempt at a
 * time. Each belongs to one thread. */
#pragma once

#include "base/bytes.h"
#include "exporters/export_format.h"
#include "net/client/client.h"

enum delivery_status {
    DELIVERY_PENDING, /* to be sent again */
    DELIVERY_ACCEPTED,
    DELIVERY_REFUSED, /* permanently, because of its content: it is set aside */
};

/* One record or checkpoint, encoded. */
struct sink_item {
    struct bytes bytes;
    enum delivery_status delivery;
    char *refusal;     /* why, without any secret; the forwarder frees it */
    bool is_revisable; /* an earlier run may have delivered it with other attribution */
    bool is_duplicate; /* for the sink's own use; kept for its next attempt */
};

/* What an attempt tells the forwarder besides each item's status. It starts zeroed. */
struct attempt {
    GTimeSpan retry_after;
    /* The sink refused the whole request for its size or content, without saying which item was at
     * fault. The forwarder retries each half, and sets aside an item that is refused alone. */
    bool split;
};

/* Everything is borrowed for the sink's lifetime. */
struct sink_settings {
    const char *scheme;  /* one of the type's */
    GUri *url;           /* never has user info; parsed with G_URI_FLAGS_ENCODED */
    const char *secret;  /* from a file or the environment, or NULL */
    GHashTable *options; /* strings by name: those of the type's `options` that were given */
    struct client_options connection; /* TLS files, and how to tell that it is time to stop */
};

enum {
    SINK_SCHEMES_MAX = 6,
    SINK_OPTIONS_MAX = 8,
};

struct sink_type {
    const char *schemes[SINK_SCHEMES_MAX];
    const char *options[SINK_OPTIONS_MAX]; /* given in the URL's query, or in the configuration */
    const char *secret_variable;           /* where the secret is looked for by default, or NULL */

    /* Checks the settings, failing with ERROR_USAGE, and makes no connection. */
    void *(*open)(const struct sink_settings *settings, GError **error);
    void (*close)(void *sink);

    /* Append one item's bytes to an empty buffer. Records come attributed. Neither can fail. */
    void (*encode)(void *sink, GString *out, const struct outgoing *record);
    void (*encode_checkpoint)(void *sink, GString *out,
                              const struct outgoing_checkpoint *checkpoint);

    /* NULL, or whether the encoding leaves attribution out, so that a revision would add nothing.
     */
    bool (*omits_attribution)(const void *sink);

    /* Makes one attempt to deliver the items, which are all pending, and sets each one's status.
     * Returns false, with the cause, if a failure left any pending; otherwise pending items are
     * offered again at once. A fault of the sink or its configuration, such as a wrong token or
     * index, must not mark any item as refused. */
    bool (*deliver)(void *sink, struct sink_item *items, size_t count, struct attempt *attempt,
                    GError **error);
};

/* An unknown scheme is ERROR_USAGE, with a message that lists them all. */
MUST_CHECK const struct sink_type *sink_type_find(const char *scheme, GError **error);

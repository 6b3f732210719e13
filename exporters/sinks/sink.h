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
    DELIVERY_REFUSED, /* the sink has said that its content is at fault */
    DELIVERY_DOUBTED, /* the sink did not take it, and its content may be at fault */
};

/* One record or checkpoint, encoded. */
struct sink_item {
    struct bytes bytes;
    enum delivery_status delivery;
    char *refusal;     /* why, without any secret; the forwarder frees it */
    bool is_revision;  /* of a record that the cursor has passed */
    bool is_revisable; /* an earlier run may have delivered it with other attribution */
    bool is_duplicate; /* for the sink's own use; kept for its next attempt */
};

/* Why a request failed as a whole. */
enum attempt_fault {
    FAULT_OF_SINK,   /* or of its configuration: the forwarder waits, and sends it again */
    FAULT_OF_ITEMS,  /* their size or content: it sends fewer, and doubts one that fails alone */
    FAULT_OF_EITHER, /* it waits, and then does the same */
    /* As a firewall or a bug would answer some content. It is the sink's, unless it lasts while a
     * checkpoint gets through. */
    FAULT_UNEXPLAINED,
};

/* What an attempt tells the forwarder besides each item's status. It starts zeroed. */
struct attempt {
    GTimeSpan retry_after;
    enum attempt_fault fault;
    size_t next_count;         /* how many items are fewer; 0 for half */
    bool refusals_are_unnamed; /* the refused items only stand for as many of the request's */
    char *warning;             /* the sink's, without any secret; the forwarder frees it */
};

/* Everything is borrowed for the sink's lifetime. */
struct sink_settings {
    const char *scheme;  /* one of the type's */
    GUri *url;           /* never has user info; parsed with G_URI_FLAGS_ENCODED */
    const char *secret;  /* from a file or the environment, or NULL */
    GHashTable *options; /* strings by name: those of the type's `options` that were given */
    struct client_options connection; /* TLS, headers, and how to tell that it is time to stop */
};

const char *sink_option(const struct sink_settings *settings, const char *name,
                        const char *otherwise);

/* Whose fault an HTTP status usually is. */
enum attempt_fault sink_fault_of_status(unsigned status);

void sink_items_accept(struct sink_item *items, size_t count);

/* The items' bytes, one after another. */
GString *sink_items_join(const struct sink_item *items, size_t count);

enum {
    SINK_SCHEMES_MAX = 6,
    SINK_OPTIONS_MAX = 8,
};

struct sink_type {
    const char *schemes[SINK_SCHEMES_MAX];
    const char *options[SINK_OPTIONS_MAX]; /* given in the URL's query, or in the configuration */
    const char *secret_variable;           /* where the secret is looked for by default, or NULL */
    bool is_http;                          /* so it can be given headers */
    size_t batch_records, batch_bytes;     /* a batch ends once it has either; 0 for the usual */

    /* Checks the settings, failing with ERROR_USAGE, and makes no connection. */
    void *(*open)(const struct sink_settings *settings, GError **error);
    void (*close)(void *sink);

    /* Append one item's bytes to an empty buffer. Records come attributed. Neither can fail. */
    void (*encode)(void *sink, GString *out, const struct outgoing *record);
    void (*encode_checkpoint)(void *sink, GString *out,
                              const struct outgoing_checkpoint *checkpoint);

    /* NULL if it always does. */
    bool (*takes_revisions)(const void *sink);

    /* Makes one attempt to deliver the items, which are all pending, and sets each one's status.
     * Returns false, with the cause, if a failure left any pending; otherwise pending items are
     * offered again at once. A fault of the sink or its configuration, such as a wrong token or
     * index, must not mark any item as refused. `error` is never NULL. */
    bool (*deliver)(void *sink, struct sink_item *items, size_t count, struct attempt *attempt,
                    GError **error);
};

/* An unknown scheme is ERROR_USAGE, with a message that lists them all. */
MUST_CHECK const struct sink_type *sink_type_find(const char *scheme, GError **error);

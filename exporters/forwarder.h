/* Forwards a log to one destination, at least once and in order, from a durable cursor. It only
 * reads snapshots, so a stalled sink slows neither ingest nor another forwarder. */
#pragma once

#include "exporters/open_sink.h"
#include "query/attribution/aliases.h"
#include "store/sink_cursor.h"
#include "store/store.h"

enum forward_mode {
    FORWARD_ALWAYS,    /* until it is stopped */
    FORWARD_ONCE,      /* what is committed now, and a checkpoint */
    FORWARD_SET_ASIDE, /* those records again; another forwarder may be running */
};

struct forward_options {
    enum forward_mode mode;
    GTimeSpan retry_for;           /* give up after failing for this long; negative for never */
    const struct aliases *aliases; /* borrowed, or NULL */
    /* Both are called on the forwarder's thread, and may be NULL. A notice names its sink. */
    bool (*stopping)(void *context);
    void (*notice)(const char *text, void *context);
    void *context;
};

struct forward_outcome {
    uint64_t delivered, revised, set_aside; /* records, in this run */
    uint64_t removed;                       /* set aside, and since pruned or erased */
};

typedef struct forwarder Forwarder;

/* Opens the sink and locks its cursor, and sends nothing yet. The store and the destination must
 * outlive the forwarder. */
MUST_CHECK struct forwarder *forwarder_new(struct store *store,
                                           const struct destination *destination,
                                           const struct forward_options *options, GError **error);

/* Starts its thread. */
void forwarder_start(struct forwarder *forwarder);

/* Waits for the thread to end. False if it gave up, or was stopped before a run that ends by itself
 * was done. */
MUST_CHECK bool forwarder_wait(struct forwarder *forwarder, struct forward_outcome *outcome,
                               GError **error);

/* Stops the thread first, if it runs. */
void forwarder_free(struct forwarder *forwarder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forwarder, forwarder_free)

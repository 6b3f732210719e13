/* Takes redacted events through a spool to a collector.
 *
 * S1: only what is durable in the spool is sent, and with an id or a seq, so resending is safe.
 * S2: an event leaves the spool when the collector has judged it, or as part of a `gap`. */
#pragma once

#include "collector/follow/state_db.h"
#include "collector/intake.h"
#include "net/client/client.h"

/* Everything is borrowed for the shipper's life. */
struct shipper_options {
    struct state_file *state;
    struct client *client;
    const char *url;   /* of the collector, or of its /v1/events */
    const char *token; /* or NULL */
    uint64_t spool_limit;
    void (*notice)(const char *message, void *context);
    void *context;
};

/* Of this run. The first three are the collector's answers. */
struct shipper_counts {
    uint64_t accepted;
    uint64_t duplicates;
    uint64_t rejected;
    uint64_t dropped;
};

typedef struct shipper Shipper;

struct shipper *shipper_new(const struct shipper_options *options);
void shipper_free(struct shipper *shipper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shipper, shipper_free)

/* Spools a batch from an intake. The state's next commit makes it durable. */
void shipper_add(struct shipper *shipper, const struct batch *batch);

/* Commits the state, and sends until nothing is left or a request fails. It sends nothing during
 * the wait after such a failure. Only trouble with the spool is an error. */
MUST_CHECK bool shipper_deliver(struct shipper *shipper, GError **error);

/* Drops the oldest events until the spool is within its limit, and commits. */
MUST_CHECK bool shipper_trim(struct shipper *shipper, GError **error);

bool shipper_is_drained(const struct shipper *shipper);

/* How long the collector has been failing; 0 if it is not. */
GTimeSpan shipper_outage(const struct shipper *shipper);

struct shipper_counts shipper_counts(const struct shipper *shipper);

/* Sends redacted events to a remote collector, through a queue on disk (the spool).
 *
 * S1: only events that are durable in the spool are sent, each with an id or a seq, so resending is
 * safe.
 * S2: an event leaves the spool only when the collector has accepted or rejected it, or when it is
 * counted in a `gap` event. */
#pragma once

#include "collector/follow/state_db.h"
#include "collector/intake.h"
#include "net/client/collector_client.h"

/* Everything is borrowed for the shipper's lifetime. */
struct shipper_options {
    struct state_db *state;
    struct collector_client *client;
    uint64_t spool_limit;
    void (*notice)(const char *message, void *context);
    void *context;
};

/* Totals since shipper_new(). The first three come from the collector's replies. */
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

/* Adds a batch to the spool. The next commit of the state database makes it durable. */
void shipper_add(struct shipper *shipper, const struct batch *batch);

/* Commits the state database, and sends until the spool is empty or a request fails. It sends
 * nothing during the backoff after a failure. Only a failure of the spool itself is an error. */
MUST_CHECK bool shipper_deliver(struct shipper *shipper, GError **error);

/* Drops the oldest events until the spool is within its limit, and commits. */
MUST_CHECK bool shipper_trim(struct shipper *shipper, GError **error);

bool shipper_is_drained(const struct shipper *shipper);

/* How long the collector has been failing; 0 if it is not. */
GTimeSpan shipper_outage(const struct shipper *shipper);

struct shipper_counts shipper_counts(const struct shipper *shipper);

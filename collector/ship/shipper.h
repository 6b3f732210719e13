/* Sends redacted events to a remote collector, through a queue on disk (the spool).
 *
 * S1: only events that are durable in the spool are sent, each with an id or a seq, so resending is
 * safe.
 * S2: an event leaves the spool only when the collector has accepted or rejected it, or when it is
 * counted in a `gap` event.
 * S3: a full spool drops only events that came from a pipe. */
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

/* Notes whose the spool is. Fails with ERROR_USAGE if events wait there for another collector,
 * unless they may go to this one. */
MUST_CHECK bool shipper_claim_spool(struct shipper *shipper, const char *url, bool may_redirect,
                                    GError **error);

/* Says what kind of input the next batches come from. */
void shipper_set_input(struct shipper *shipper, bool can_wait);

/* Adds a batch to the spool. The next commit of the state database makes it durable. */
void shipper_add(struct shipper *shipper, const struct batch *batch);

/* Commits the state database, and sends until the spool is empty or a request fails. It sends
 * nothing during the backoff after a failure. Only a failure of the spool itself is an error. */
MUST_CHECK bool shipper_deliver(struct shipper *shipper, GError **error);

/* Whether the events of inputs that can wait take up `limit` bytes. */
bool shipper_is_full(const struct shipper *shipper, uint64_t limit);

/* Drops the oldest events of the other inputs until those fit `limit` bytes, and commits. */
MUST_CHECK bool shipper_trim(struct shipper *shipper, uint64_t limit, GError **error);

bool shipper_is_drained(const struct shipper *shipper);

/* How long the collector has been failing; 0 if it is not. */
GTimeSpan shipper_outage(const struct shipper *shipper);

struct shipper_counts shipper_counts(const struct shipper *shipper);

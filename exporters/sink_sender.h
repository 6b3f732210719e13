/* Gets batches into a sink, and moves the cursor behind them: retrying, halving and setting aside.
 *
 * A refusal counts against a record only once the sink has accepted something later. Until then the
 * record is in doubt and the cursor stays before it, so a sink that refuses all drains nothing. */
#pragma once

#include "exporters/forwarder.h"

typedef struct courier Courier;

/* `options->stopping` must be set. All that is passed must outlive the courier. */
MUST_CHECK struct courier *courier_new(struct store *store, const struct destination *destination,
                                       const struct forward_options *options, GError **error);
void courier_free(struct courier *courier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Courier, courier_free)

const struct cursor_state *courier_cursor(const struct courier *courier);
struct forward_outcome courier_outcome(const struct courier *courier);

bool courier_takes_revisions(const struct courier *courier);

/* The index of the record to add next. */
uint64_t courier_position(const struct courier *courier);

/* Each of these makes attempts until all that was added is delivered or refused. After a failure,
 * call courier_recover(). Adding sends only when the batch is full. */
MUST_CHECK bool courier_add(struct courier *courier, const struct outgoing *record, GError **error);
MUST_CHECK bool courier_flush(struct courier *courier, GError **error);
MUST_CHECK bool courier_send_checkpoint(struct courier *courier,
                                        const struct outgoing_checkpoint *checkpoint,
                                        GError **error);

/* Goes back to the cursor, reports the cause and backs off. False if it is time to stop or give
 * up. */
bool courier_recover(struct courier *courier, const GError *cause);

/* Sleeps. False as soon as it is time to stop. */
bool courier_pause(const struct courier *courier, GTimeSpan span);

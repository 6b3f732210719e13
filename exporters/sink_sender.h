/* Delivers batches to a sink and advances the cursor. It retries failures, splits a refused batch
 * in halves, and sets aside a record that the sink will not take.
 *
 * A refused record is set aside only once the sink has accepted something later. Until then the
 * cursor stays before it, so that a sink that refuses everything does not make us skip the whole
 * log. */
#pragma once

#include "exporters/forwarder.h"

typedef struct sink_sender SinkSender;

/* `options->stopping` must be set. All that is passed must outlive the sender. */
MUST_CHECK struct sink_sender *sink_sender_new(struct store *store,
                                               const struct destination *destination,
                                               const struct forward_options *options,
                                               GError **error);
void sink_sender_free(struct sink_sender *sender);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinkSender, sink_sender_free)

const struct cursor_state *sink_sender_cursor(const struct sink_sender *sender);
struct forward_outcome sink_sender_outcome(const struct sink_sender *sender);

bool sink_sender_takes_revisions(const struct sink_sender *sender);

/* The index of the record to add next. */
uint64_t sink_sender_position(const struct sink_sender *sender);

/* Each of these makes attempts until all that was added is delivered or refused. After a failure,
 * call sink_sender_recover(). Adding sends only when the batch is full. */
MUST_CHECK bool sink_sender_add(struct sink_sender *sender, const struct outgoing *record,
                                GError **error);
MUST_CHECK bool sink_sender_flush(struct sink_sender *sender, GError **error);
MUST_CHECK bool sink_sender_send_checkpoint(struct sink_sender *sender,
                                            const struct outgoing_checkpoint *checkpoint,
                                            GError **error);

/* Goes back to the cursor, reports the cause and backs off. False if it is time to stop or give
 * up. */
bool sink_sender_recover(struct sink_sender *sender, const GError *cause);

/* Sleeps. False as soon as it is time to stop. */
bool sink_sender_pause(const struct sink_sender *sender, GTimeSpan span);

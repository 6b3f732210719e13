/* Delivers batches to a sink, waits out its failures, and advances the cursor past what it has
 * accepted or refused for good. sink_batch.h says when a refusal counts.
 *
 * With FORWARD_SET_ASIDE, the cursor starts at 0 and is never saved. */
#pragma once

#include "exporters/forwarder.h"
#include "query/record_source.h"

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

/* Records are added and flushed between these two. The source is released during a wait, and the
 * checkpoint is offered to a sink that refuses records, to see whether it works at all. */
void sink_sender_begin(struct sink_sender *sender, struct record_source *source,
                       const struct outgoing_checkpoint *checkpoint);
void sink_sender_end(struct sink_sender *sender);

/* From now on each request holds one record. */
void sink_sender_send_singly(struct sink_sender *sender);

/* As sink_cursor_replace_set_aside(). The log no longer held `removed` of the records. */
MUST_CHECK bool sink_sender_replace_set_aside(struct sink_sender *sender, uint64_t end,
                                              uint64_t removed, GError **error);

/* Each of these makes attempts until all that was added is delivered or refused. After a failure,
 * call sink_sender_recover(). Adding sends only when the batch is full. */
MUST_CHECK bool sink_sender_add(const struct outgoing *record, void *sender, GError **error);
MUST_CHECK bool sink_sender_flush(struct sink_sender *sender, GError **error);
MUST_CHECK bool sink_sender_send_checkpoint(struct sink_sender *sender,
                                            const struct outgoing_checkpoint *checkpoint,
                                            GError **error);

/* Goes back to the cursor, reports the cause and backs off. False if it is time to stop or give
 * up. */
bool sink_sender_recover(struct sink_sender *sender, const GError *cause);

/* Sleeps. False as soon as it is time to stop. */
bool sink_sender_pause(const struct sink_sender *sender, GTimeSpan span);

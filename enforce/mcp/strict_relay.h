/* The proxy's part of --strict-tools. It filters the lists that the client asks for, fetches one of
 * its own before a call, and tells the client when its list is out of date. What it has seen of the
 * server stays here, so that a worker may die at any time. */
#pragma once

#include "enforce/mcp/byte_queue.h"
#include "enforce/mcp/mcp_worker.h"

/* Borrows both. It puts its own requests in `to_server`. */
struct strict_relay *strict_relay_new(struct mcp_worker *worker, struct byte_queue *to_server);
void strict_relay_free(struct strict_relay *self);

/* Whether the client's line must wait for a list, which is then being fetched. Ask again once that
 * is over. */
bool strict_relay_holds(struct strict_relay *self, struct bytes line);
bool strict_relay_is_fetching(const struct strict_relay *self);

/* Whether the client's request has the id of one that is in flight, so that an answer to either
 * could pass for the other's. `reply` is then the refusal. */
bool strict_relay_refuses(const struct strict_relay *self, struct bytes line, GString *reply);

/* Notes a line that goes to the server. */
void strict_relay_note_request(struct strict_relay *self, struct bytes line);

/* False if the server's line is not for the client: it answers us, or nobody, or is ambiguous. */
bool strict_relay_note_answer(struct strict_relay *self, struct bytes line);

/* Whether that same line passes as it is. If not, `text` takes its place. */
bool strict_relay_passes(struct strict_relay *self, struct bytes line, GString *text);

/* Call it about twice a second. `text` becomes the notifications for the client, if any. */
void strict_relay_tick(struct strict_relay *self, GString *text);

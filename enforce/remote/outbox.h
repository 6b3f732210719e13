/* The events that wait on this machine for a collector. Any number of processes may share an
 * outbox, and each handle belongs to one thread at a time. Adding never waits for the network, nor
 * for a process that does. An event leaves the outbox once the collector has answered for it. It
 * may be sent twice, so each needs an id. */
#pragma once

#include "net/client/collector_client.h"
#include "store/store.h"

#define OUTBOX_FOLDER "outbox"

/* Inside that, a folder for each destination with its tasks and templates. `erase` empties them. */
#define OUTBOX_STATE_FOLDER "state"

typedef struct outbox Outbox;

/* Borrowed for the outbox's life. */
struct outbox_options {
    const char *folder;      /* the log's, which holds OUTBOX_FOLDER */
    const char *url, *token; /* NULL without a collector */
    const char *token_file;  /* that the token came from, or NULL */
    struct client_options connection;
    enum component sender;   /* only its records are sent, since a token may speak for no other */
    const char *destination; /* NULL for that of this URL and token: see outbox_destination.h */
};

/* An earlier release kept a whole log as its outbox. This durably saves that log's running tasks
 * and templates in the state folder. It may be called again for the same log, so it must merge. */
typedef bool outbox_state_saver(struct outbox *outbox, struct store *old_log, GError **error);

/* Needs a `url`, but makes no connection. It creates the folders and the digest key, and takes over
 * an earlier release's outbox. With a NULL `save_state`, it leaves that one alone. */
MUST_CHECK struct outbox *outbox_open(const struct outbox_options *options,
                                      outbox_state_saver *save_state, GError **error);
void outbox_close(struct outbox *outbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outbox, outbox_close)

/* DIR/outbox, and its destination's folder in OUTBOX_STATE_FOLDER. */
const char *outbox_folder(const struct outbox *outbox);
const char *outbox_state_folder(const struct outbox *outbox);

const char *outbox_destination(const struct outbox *outbox);
const struct digest_key *outbox_digest_key(const struct outbox *outbox);

/* Appends a line for each event, as it is sent: a default `source` is left to the collector. */
void outbox_append_lines(GString *lines, const struct batch *batch);

/* Durably adds all of the events, which are of one component, or none. A full outbox refuses them,
 * and sends a gap in their place. The names in their task's `start`, which may be NULL, wait beside
 * them, so that `erase` knows whose they are. */
MUST_CHECK bool outbox_add_for(struct outbox *outbox, const struct batch *batch,
                               const struct event *start, GError **error);

/* The size of the sender's events that wait; 0 if there is none. */
uint64_t outbox_waiting_bytes(const struct outbox *outbox);

/* The collector's client, borrowed. Its requests fail once `limit` has passed from now. */
struct collector_client *outbox_client(struct outbox *outbox, GTimeSpan limit);

/* Sends, in order and within `limit`, all that waited when it was called. With nothing to send it
 * makes no request. An event that the collector rejects is no failure: it leaves the outbox, and
 * outbox_take_trouble() tells of it. */
MUST_CHECK bool outbox_deliver(struct outbox *outbox, GTimeSpan limit, GError **error);

/* Sends every component's events for `options->destination` to this URL, under this token. Fails
 * if none wait, or the collector rejects any. */
MUST_CHECK bool outbox_redirect(const struct outbox_options *options, GError **error);

/* Returns at once. If events wait, a detached process sends them, and tries for up to ten minutes.
 * A process with threads may call it. It does nothing unless outbox_sender_main() was called. */
void outbox_deliver_in_background(struct outbox *outbox);

/* What has gone wrong with deliveries that nobody has been told of yet, or NULL. The caller tells
 * the user, and frees it. The same trouble is given once, until a delivery succeeds. */
char *outbox_take_delivery_trouble(const struct outbox *outbox);

/* That, or else, once, that events have long been waiting for another destination. */
char *outbox_take_trouble(struct outbox *outbox);

/* Called in the background sender, with an outbox of its own, whenever it has emptied the queue. */
typedef void outbox_delivered_callback(struct outbox *outbox);

/* The background sender is this program, started again. So main() calls this first, with its
 * arguments. True if this process was such a sender, and is done. `delivered` may be NULL. */
bool outbox_sender_main(char *const *argv, outbox_delivered_callback *delivered);

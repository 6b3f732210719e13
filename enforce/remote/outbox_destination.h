/* A destination is a token, which one collector knows, at whatever URL. Each has its own queues,
 * kept state and counters, so that nothing of one tenant or collector reaches another. */
#pragma once

#include "enforce/remote/outbox.h"

/* The files of a state folder that say where it belongs. Only the first may name a person. */
#define ADDRESS_FILE "address"
#define SENDER_FILE "sender"
#define SECRET_DIGEST_FILE "secret-digest"

/* A digest of the token file's path, so it outlasts a rotation. Without such a file, it is of the
 * secret. The caller frees it. */
char *destination_name(const struct outbox_options *options);

/* The caller frees it. */
char *destination_state_folder(const char *outbox_folder, const char *name);

/* The paths of every destination's state folder, and of the tasks'. The caller frees them. */
char **state_folders_of(const char *outbox_folder);

/* Takes what a collector calls the outbox's token, which may be NULL. Destinations that it calls
 * the same are one sender: each sends the others' events. True if this
 * was news. */
bool outbox_note_sender(struct outbox *outbox, const char *sender);

/* A sentence that tells how to send the events that wait for other senders, or NULL if there are
 * none. It passes over those that had a new event within `idle`. The caller frees it. */
char *outbox_describe_others(const struct outbox *outbox, GTimeSpan idle);

/* What the parts of an outbox share. */
#pragma once

#include "enforce/remote/outbox.h"
#include "enforce/remote/outbox_queue.h"

struct outbox {
    struct outbox_options options;
    char *folder, *destination, *state_folder, *queue_folder;
    struct queue queue; /* the sender's */
    struct digest_key key;
    struct collector_client *client;
    int64_t give_up_time;
    struct client_reply last_reply; /* only its status and wait; zeroed if there was none */
};

/* As outbox_open(), but it creates nothing. */
MUST_CHECK struct outbox *outbox_open_existing(const struct outbox_options *options,
                                               GError **error);

/* Keeps the URL and the token file's path, by which outbox_describe_others() names it. */
void outbox_note_address(const struct outbox *outbox);

/* The destinations whose events it sends, with its own last. The caller frees them. */
char **outbox_served_destinations(const struct outbox *outbox);

/* Whether the outbox has been deleted since it was opened. */
bool outbox_is_gone(const struct outbox *outbox);

/* The trouble that outbox_take_trouble() gives. Failures with one HTTP status count as the same. */
void outbox_prepare_trouble(const struct outbox *outbox);
void outbox_note_failure(const struct outbox *outbox, unsigned status, const char *message);
void outbox_note_rejection(const struct outbox *outbox, const char *message);
void outbox_note_success(const struct outbox *outbox);

/* The HTTP status with which that destination's deliveries have been failing, or 0. */
unsigned outbox_last_failure(const struct outbox *outbox, const char *destination);

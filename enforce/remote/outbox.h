/* The events that wait on this machine for a collector. Any number of processes may share an
 * outbox, and each handle belongs to one thread at a time. Adding never waits for the network, nor
 * for a process that does. An event leaves the outbox once the collector has answered for it. */
#pragma once

#include "net/client/collector_client.h"
#include "store/batch.h"

#define OUTBOX_FOLDER "outbox"

/* Borrowed for the outbox's life. */
struct outbox_options {
    const char *folder;      /* the log's, which holds OUTBOX_FOLDER */
    const char *url, *token; /* NULL without a collector */
    const char *token_file;  /* that the token came from, or NULL */
    struct client_options connection;
    enum component sender; /* only its records are sent, since a token may speak for no other */
};

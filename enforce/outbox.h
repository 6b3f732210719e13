/* Where a harness's records go. They are always committed to a log on this machine, which is what
 * the harnesses of one task share. With a collector, that log is an outbox inside the log's folder,
 * and its events are sent on. An outbox belongs to one thread at a time. */
#pragma once

#include "net/client/client.h"
#include "query/registry.h"

#define OUTBOX_FOLDER "outbox"

/* Borrowed for the outbox's life. */
struct outbox_options {
    const char *folder;
    const char *url, *token; /* NULL without a collector */
    const char *token_file;  /* that the token came from, or NULL */
    struct client_options connection;
    enum component sender; /* only its records are sent, since a token may speak for no other */
};

typedef struct outbox Outbox;

MUST_CHECK struct outbox *outbox_open(const struct outbox_options *options, GError **error);
void outbox_close(struct outbox *outbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outbox, outbox_close)

struct store *outbox_store(const struct outbox *outbox);

/* True once the collector, if there is one, has accepted all that is committed. Unless `urgent`, it
 * makes no attempt during the wait after a failure. */
MUST_CHECK bool outbox_deliver(struct outbox *outbox, bool urgent, GError **error);

/* How far the collector has taken one sender's records, in an outbox as of a snapshot. */
uint64_t outbox_first_unsent(const struct snapshot *snapshot, enum component sender);

/* The number of a template's newest version, or -1 on failure. `registry` is that of the outbox's
 * own log, which answers without a collector, or with `may_be_stale` while the collector is away.
 * The collector's template is also registered in that log. */
MUST_CHECK int64_t outbox_newest_version(struct outbox *outbox, const struct registry *registry,
                                         const char *name, bool may_be_stale, GError **error);

/* Where a harness's records go. They are always committed to a log on this machine, which is what
 * the harnesses of one task share. With a collector, that log is an outbox inside the log's folder,
 * and its events are sent on. An outlet belongs to one thread at a time. */
#pragma once

#include "net/client/client.h"
#include "query/registry.h"

/* Borrowed for the outlet's life. */
struct outlet_options {
    const char *folder;
    const char *url, *token; /* NULL without a collector */
    struct client_options connection;
    enum component sender; /* only its records are sent, since a token may speak for no other */
};

typedef struct outlet Outlet;

MUST_CHECK struct outlet *outlet_open(const struct outlet_options *options, GError **error);
void outlet_close(struct outlet *outlet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outlet, outlet_close)

struct store *outlet_store(const struct outlet *outlet);

/* True once the collector, if there is one, has accepted all that is committed. Unless `urgent`, it
 * makes no attempt during the wait after a failure. */
MUST_CHECK bool outlet_deliver(struct outlet *outlet, bool urgent, GError **error);

/* The newest version of a template: the collector's, which is then registered in the outbox. With
 * `may_be_stale`, the outbox's will do while the collector is away. The caller frees it. */
MUST_CHECK struct template *outlet_template(struct outlet *outlet, const char *name,
                                            bool may_be_stale, GError **error);

/* A registered version, or the newest for a negative one. The caller frees it. */
MUST_CHECK struct template *outlet_registered(struct outlet *outlet, const char *name,
                                              int64_t version, GError **error);

/* The one client of an aalog collector, for the shipper, the harness and remote queries. It belongs
 * to one thread. No message repeats the token, even if the server echoes it. */
#pragma once

#include "base/json/json.h"
#include "net/client/client.h"

typedef struct collector_client CollectorClient;

/* `url` is the collector's, or that of its /v1/events. `token` may be NULL. Both are copied. */
MUST_CHECK struct collector_client *collector_client_new(const char *url, const char *token,
                                                         const struct client_options *options,
                                                         GError **error);

/* The same, for a process that may make no request: libcurl is not loaded until the first. It
 * borrows the options' strings. */
MUST_CHECK struct collector_client *collector_client_new_lazy(const char *url, const char *token,
                                                              const struct client_options *options,
                                                              GError **error);
void collector_client_free(struct collector_client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CollectorClient, collector_client_free)

/* The token came from this file, which is read again whenever the collector refuses it, so that a
 * rotation needs no restart. `path` may be NULL. */
void collector_client_follow_token(struct collector_client *client, const char *path);

/* See client_set_deadline(). */
void collector_client_set_deadline(struct collector_client *client, int64_t deadline);

/* As client_post(), with the token. The request's `url` is a route, such as /v1/questions, and its
 * headers are ignored. `content_type` may be NULL. */
MUST_CHECK bool collector_request(struct collector_client *client, struct client_request request,
                                  const char *content_type, struct client_reply *reply,
                                  GError **error);

/* Fails with the reply's status, the server's own words, and a hint if the token is at fault. */
bool collector_fail_with(const struct collector_client *client, const struct client_reply *reply,
                         GError **error);

/* The JSON object at a route, as a new reference. */
MUST_CHECK json_t *collector_get(struct collector_client *client, const char *route,
                                 GError **error);

/* A header of the last reply, or NULL. It lasts until the next request. */
const char *collector_reply_header(struct collector_client *client, const char *name);

/* What became of one request of events. Zero it before each. */
struct receipt {
    struct bytes lines; /* those that it settles; part of what was given */
    uint64_t accepted, duplicates, rejected;
    GPtrArray *causes;         /* of the first few rejections, or NULL */
    bool is_too_large;         /* `lines` is one event, which the collector will never take */
    struct client_reply reply; /* the last one; after a failure, it says when to retry */
};

void receipt_clear(struct receipt *receipt);

typedef struct receipt Receipt;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Receipt, receipt_clear)

/* Sends the first of some events, as many as the collector takes at once, and advances `lines` past
 * them. Each event is a line with its line end. After a failure the collector may still have stored
 * them, so each needs an id or a seq. */
MUST_CHECK bool collector_send_events(struct collector_client *client, struct bytes *lines,
                                      struct receipt *receipt, GError **error);

/* An HTTP client. It verifies TLS, follows no redirect, limits a reply's size and duration, and
 * keeps its connection and cookies between requests. A client belongs to one thread. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "net/http_status.h"

/* As a header, this keeps libcurl from waiting up to a second for leave to send a large body. */
#define NO_EXPECT_HEADER "Expect:"

enum {
    CLIENT_REPLY_MAX_BYTES = 16 << 20,
    RETRY_AFTER_MAX_SECONDS = 24 * 60 * 60,
};

/* Strings are copied. Everything is optional. */
struct client_options {
    const char *ca_file;          /* trusted instead of the system's authorities */
    const char *certificate_file; /* ours, in PEM */
    const char *key_file;         /* its key, if that is in another file */
    const char *pin_file;         /* the server's certificate, whose key is trusted by any name */
    const char *const *headers;   /* "Name: value" for every request, ending in NULL */
    bool allow_plaintext;         /* see client_check_encrypted() */
    bool http2_only;              /* without TLS too, as gRPC needs */

    /* Called at least once a second during a request. Returning true cancels it. */
    bool (*cancelled)(void *context);
    void *context;
};

struct client_request {
    const char *url;
    const char *method;         /* NULL for POST */
    const char *const *headers; /* "Name: value", ending in NULL */
    struct bytes body;

    /* Optional. Takes the body of a 200 as it comes, of any size and for any time. False abandons
     * the request. */
    bool (*stream)(struct bytes piece, void *context);
    void *stream_context;
};

/* Lasts until the client's next request. */
struct client_reply {
    unsigned status;
    struct bytes body;
    GTimeSpan retry_after; /* 0 unless the server asked for a wait */
    bool was_sent;         /* set only by a failure: the request may have reached the server */
};

typedef struct client Client;

/* Fails if a file that the options name cannot be used. */
MUST_CHECK struct client *client_new(const struct client_options *options, GError **error);
void client_free(struct client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Every later request has this Authorization, unless the options' headers hold one. A secret with
 * a space in it is the whole value, and any other follows `scheme`. */
void client_authorize(struct client *client, const char *scheme, const char *secret);

/* Whether the options' headers hold an Authorization. */
bool client_has_own_authorization(const struct client_options *options);

/* Makes client_quote() leave out a secret that is sent other than as a header. */
void client_hide(struct client *client, const char *secret);

/* A server's words, cut short and without our secrets, which servers like to repeat. The caller
 * frees the result. NULL is taken as empty. */
char *client_quote(const struct client *client, const char *words);

/* Refuses, with ERROR_USAGE, all but http and https URLs, and any with a login in it. */
MUST_CHECK bool client_check_url(const char *url, GError **error);

/* Call it before a secret is sent there. Refuses, with ERROR_USAGE, a URL of another machine
 * without TLS, unless the options allow that, and any URL without TLS if they pin a certificate. */
MUST_CHECK bool client_check_encrypted(const char *url, const struct client_options *options,
                                       GError **error);

/* Later requests fail at this monotonic time, instead of after the usual limit. 0 restores that. */
void client_set_deadline(struct client *client, int64_t deadline);

/* Any complete reply is a success, whatever its status. After a failure the server may still have
 * acted. Too large a reply is ERROR_INPUT. No message quotes a header or the URL. */
MUST_CHECK bool client_post(struct client *client, const struct client_request *request,
                            struct client_reply *reply, GError **error);

/* A header or trailer of the last reply, or NULL. It lasts until the next call on the client. */
const char *client_reply_header(struct client *client, const char *name);

/* Exponential backoff, with jitter so that senders do not all retry at once. Zero it to start, and
 * after each success. */
struct backoff {
    unsigned failures;
};

/* How long to wait after one more failure: no less than `retry_after`. */
GTimeSpan backoff_next(struct backoff *backoff, GTimeSpan retry_after);

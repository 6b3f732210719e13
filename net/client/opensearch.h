/* A client for one index of OpenSearch or Elasticsearch. It belongs to one thread. */
#pragma once

#include "base/json/json.h"
#include "net/client/client.h"

#define OPENSEARCH_SECRET_VARIABLE "AALOG_OPENSEARCH_SECRET"

typedef struct opensearch Opensearch;

/* `url` is [opensearch+ or elasticsearch+]http[s]://HOST:PORT[/PREFIX]/INDEX; a query is ignored.
 * `secret` is NULL, USER:PASSWORD, or a whole Authorization value such as "ApiKey ...". It makes no
 * connection. A bad URL is ERROR_USAGE. */
MUST_CHECK struct opensearch *opensearch_new(const char *url, const char *secret,
                                             const struct client_options *options, GError **error);
void opensearch_free(struct opensearch *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Opensearch, opensearch_free)

const char *opensearch_index(const struct opensearch *cluster);

struct opensearch_request {
    const char *method;
    const char *path;  /* starts with a slash */
    struct bytes body; /* one that ends in a newline is sent as NDJSON */
};

/* Any complete reply is a success, whatever its status. Returns a new reference to its body, which
 * is JSON's null if it is not JSON. */
MUST_CHECK json_t *opensearch_send(struct opensearch *cluster, struct opensearch_request request,
                                   struct client_reply *reply, GError **error);

/* The status and first cause of a failed request or bulk item. The caller frees it. */
char *opensearch_describe(const struct opensearch *cluster, unsigned status, const json_t *answer);

/* The same with JSON, where `body` may be NULL and any status but 2xx is an error. A new reference.
 */
MUST_CHECK json_t *opensearch_call(struct opensearch *cluster, const char *method, const char *path,
                                   const json_t *body, GError **error);

/* One search, as a new reference. All of a client's searches see the index as it was at the first.
 * A partial result (a failed or missing shard, a time-out) is an error. */
MUST_CHECK json_t *opensearch_search(struct opensearch *cluster, json_t *body, GError **error);

/* Closes every client's point in time, for a process that is about to end. Any thread may call.
 * Searches block from then on. */
void opensearch_abandon_searches(void);

/* Takes an array of hits, each with "_id" and "_source". It may search too. False ends the scan,
 * which has failed only if the error is set. */
typedef bool page_visitor(const json_t *hits, void *context, GError **error);

/* Pages through all the hits of a search whose body has "query", a "sort" that ends in a unique
 * key, and perhaps "_source". `error` may not be NULL. */
MUST_CHECK bool opensearch_scan(struct opensearch *cluster, json_t *body, page_visitor *visit,
                                void *context, GError **error);

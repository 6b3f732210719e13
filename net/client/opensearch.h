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

/* `path` starts with a slash. Any complete reply is a success, whatever its status. A body that
 * ends in a newline is sent as NDJSON. */
MUST_CHECK bool opensearch_send(struct opensearch *cluster, const char *method, const char *path,
                                struct bytes body, struct client_reply *reply, GError **error);

/* The same with JSON, where `body` may be NULL and any status but 2xx is an error. A new reference.
 */
MUST_CHECK json_t *opensearch_call(struct opensearch *cluster, const char *method, const char *path,
                                   const json_t *body, GError **error);

/* One search, as a new reference. All of a client's searches see the index as it was at the first.
 * A partial result (a failed or missing shard, a time-out) is an error. */
MUST_CHECK json_t *opensearch_search(struct opensearch *cluster, json_t *body, GError **error);

/* Takes an array of hits, each with "_id" and "_source". It may search too. False ends the scan,
 * which has failed only if the error is set. */
typedef bool page_visitor(const json_t *hits, void *context, GError **error);

/* Pages through all the hits of a search whose body has "query", a "sort" that ends in a unique
 * key, and perhaps "_source". `error` may not be NULL. */
MUST_CHECK bool opensearch_scan(struct opensearch *cluster, json_t *body, page_visitor *visit,
                                void *context, GError **error);

/* The collector as a service: what `aalog serve` runs.
 *
 *     loop ----------> decoders ----------> committer ----------> loop
 *     route, token     inflate, redact      one commit for all    reply
 *          '---------> readers ---------------------------------->'
 *
 * S1: a request is answered with 200 only after its commit is durable.
 * S2: a request's events share one commit, so a request that failed can be sent again whole. Only
 *     one that would hold up the others takes several, and its failure says how many were stored.
 * S3: the loop neither decodes a body nor waits for the log.
 * S4: at every step, one token may use all that is free, but never makes another wait for long. */
#pragma once

#include "report/output.h"

/* Everything is borrowed for the service's life. */
struct service_options {
    const char *folder;
    const char *config_path; /* NULL for the folder's own */
    const char *listen;      /* NULL for the configuration's */
    bool allow_plaintext;
    const char *const *tools; /* files, over the configuration's; ends in NULL */
    struct output *out;       /* for the operator's diagnostics, from any thread */
};

typedef struct service Service;

/* Opens the log and listens. From here on SIGTERM, SIGINT and SIGHUP are the service's. */
MUST_CHECK struct service *service_new(const struct service_options *options, GError **error);
void service_free(struct service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Service, service_free)

const char *service_url(const struct service *service);

/* Serves until SIGTERM or SIGINT, and then until the requests that have begun are answered. */
MUST_CHECK bool service_run(struct service *service, GError **error);

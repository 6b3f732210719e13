/* What the parts of the service share. */
#pragma once

#include "collector/committer.h"
#include "collector/server/health.h"
#include "collector/server/metrics.h"
#include "collector/server/senders.h"
#include "collector/server/service.h"
#include "collector/server/settings.h"
#include "collector/supervision/change_watch.h"
#include "collector/supervision/duties.h"
#include "collector/tokens.h"

struct service {
    /* For any thread. */
    struct service_options options;
    struct store *store;
    struct digest_key digest_key;
    struct committer *committer;
    struct decider *decider;
    struct senders *senders;
    struct health *health;
    struct duties *duties;
    struct change_watch *changes;
    struct metrics *metrics;
    struct workers *workers;
    _Atomic bool draining;

    /* For the loop's thread. */
    struct event_base *loop;
    GPtrArray *signals; /* their events */
    struct server *server;
    char *url;
    struct settings *settings; /* the latest */
    struct keyring *keyring;
    struct periodic_jobs *jobs;
    struct forwarding *forwarding;
    struct remote_queries *queries;
};

void service_report(const struct service *service, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What a prune removed or would remove, what it kept, and why it refused. */
#pragma once

#include "report/output.h"
#include "retention/prune.h"

/* A folder's log and its harness's outbox. One that is absent is neither done nor refused. */
struct folder_prune {
    struct prune_result log, outbox;
    bool has_spool;
};

void prune_print(struct output *out, const struct folder_prune *pruned,
                 const struct prune_request *request, bool as_json);

/* A line each for the service's diagnostics, or NULL if there is nothing to say: what an automatic
 * prune removed, and what held it back. The caller frees them. */
char *prune_describe_removed(const struct prune_result *result);
char *prune_describe_obstacles(const struct prune_result *result);

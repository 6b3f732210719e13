/* The mapping of an OpenSearch index that holds our OCSF events. It follows the field table, and
 * nothing is mapped dynamically, so no agent can add a field or change a type. */
#pragma once

#include "net/client/opensearch.h"

/* Makes the client's index, and a template for it, unless it exists. An index that exists without
 * the mapping is an error. `settings` are for a new index. */
MUST_CHECK bool index_prepare(struct opensearch *cluster, json_t *settings, GError **error);

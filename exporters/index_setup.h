/* Makes an OpenSearch index or data stream ready for our documents. aalog installs no template, so
 * the site's own keep their effect. */
#pragma once

#include "net/client/opensearch.h"

struct index_facts {
    bool is_data_stream;
    bool may_have_short_ids; /* see opensearch_sink.h */
};

/* Makes the client's index if it does not exist, and adds the fields that its mapping lacks. One
 * that holds something else is an error. `settings` are for a new index. */
MUST_CHECK bool index_prepare(struct opensearch *cluster, json_t *settings,
                              struct index_facts *facts, GError **error);

/* The mapping of an OpenSearch index that holds our OCSF events. It follows the field table, and
 * nothing is mapped dynamically, so no agent can add a field or change a type. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"

/* For a new index. The caller owns the result, here and below. */
json_t *index_mapping_new(void);

/* Whether some release of aalog made this mapping, which the cluster returned. */
bool index_mapping_is_ours(const json_t *actual);

/* Whether the index was made for ids that hold the leaf hash, and so has no others. */
bool index_mapping_has_leaf_ids(const json_t *actual);

/* What must be added to the mapping, which is an empty object if nothing must. Fails if a field
 * that aalog searches by has another type. */
MUST_CHECK json_t *index_mapping_additions(const json_t *actual, GError **error);

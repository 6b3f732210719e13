/* Finds the few grants of a large template that can match a request, so that replaying a history
 * does not cost requests times grants. */
#pragma once

#include "policy/template.h"

/* Borrows the template. An index belongs to one thread. */
struct grant_index *grant_index_new(const struct template *template);
void grant_index_free(struct grant_index *index);

/* The positions (uint32_t, ascending) of all the grants that may cover the request with any effect,
 * and maybe of others. The array lasts until the next call. */
const GArray *grant_index_find(struct grant_index *index, const struct request *request);

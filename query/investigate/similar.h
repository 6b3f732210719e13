/* Stored names that a pattern misses only by letter case or Unicode form. */
#pragma once

#include "query/record_source.h"

enum {
    SIMILAR_MAX = 20
};

/* For FIELD_PRINCIPAL or FIELD_RESOURCE, in the whole log. `pattern` is normalised, and has the
 * wildcards of a filter. The names are the first few in strcmp order; the caller frees them. */
MUST_CHECK char **similar_find(struct record_source *source, enum field_id id, const char *pattern,
                               GError **error);

/* The numbers that a prune or an erasure takes out of named counters, for its records to list
 * (store/catalog/named_counters.h). */
#pragma once

#include "base/json/json.h"
#include "query/record_source.h"

/* An array, to be made before the ranges of records are removed. It leaves out the numbers below
 * the lowest that a counter keeps, which leave no hole. */
MUST_CHECK json_t *removed_numbers_find(struct record_source *source, const GArray *ranges,
                                        GError **error);

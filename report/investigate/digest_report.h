/* The digests of a value, and where it appeared. Neither shows the value itself. */
#pragma once

#include "query/investigate/value_search.h"
#include "query/log_reader.h"
#include "report/output.h"

void digests_print(struct output *out, const struct value_search *search, bool as_json);

/* Searches the records that match the reader's filter, and prints each place as it is found. */
MUST_CHECK bool value_places_print(struct output *out, const struct log_reader *reader,
                                   const struct value_search *search, bool as_json, uint64_t *found,
                                   GError **error);

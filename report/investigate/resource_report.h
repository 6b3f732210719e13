/* The answer of `resource`. What followed a leak has no bound, so it is read from the history while
 * it is printed. */
#pragma once

#include "query/investigate/resource_answer.h"
#include "report/output.h"

MUST_CHECK bool resource_print(struct output *out, const struct resource_answer *answer,
                               struct history *history, GError **error);
MUST_CHECK bool resource_print_json(struct output *out, const struct resource_answer *answer,
                                    struct history *history, GError **error);

/* The result of `verify`. */
#pragma once

#include "report/output.h"
#include "store/proof/verify.h"

/* Also says what the check could not prove without further anchors. */
void verification_print(struct output *out, const struct anchors *anchors,
                        const struct verification *result, bool as_json);

void verification_print_failure(struct output *out, const GError *finding,
                                const struct verification *result, bool as_json);

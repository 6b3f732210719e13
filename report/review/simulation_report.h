/* What a draft would have done to past runs. */
#pragma once

#include "report/output.h"
#include "review/simulate/simulate.h"

void simulation_print(struct output *out, const struct template *draft,
                      const struct simulation *result);

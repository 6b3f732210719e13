/* The lines of `status` about the policy in force, and how `serve` is doing at it. */
#pragma once

#include "base/json/json.h"
#include "report/output.h"

void operations_print(struct output *out, const json_t *operations);

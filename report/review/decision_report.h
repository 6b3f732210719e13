/* Tells a person what was decided. */
#pragma once

#include "report/output.h"

/* `decision` is the document of its record. */
void decision_print(struct output *out, const json_t *decision);

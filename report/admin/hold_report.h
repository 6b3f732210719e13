/* Holds, for people and for programs. */
#pragma once

#include "report/output.h"

/* `holds` is from holds_in_force(). */
void holds_print(struct output *out, const GArray *holds, bool as_json);

void hold_print_placed(struct output *out, uint64_t id, bool as_json);

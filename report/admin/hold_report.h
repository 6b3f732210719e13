/* Holds, for people and for programs. */
#pragma once

#include "query/filter/filter.h"
#include "report/output.h"

/* `holds` is from holds_in_force(). */
void holds_print(struct output *out, const GArray *holds, bool as_json);

/* On stderr, so that a mistyped time or a wrong clock shows. */
void hold_note_period(struct output *out, struct period period);
void hold_print_placed(struct output *out, uint64_t id, bool as_json);

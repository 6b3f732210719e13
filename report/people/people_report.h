/* The calls that wait for a person, and what people did about them. */
#pragma once

#include "query/approvals/denied_calls.h"
#include "report/output.h"

/* Prints the first `limit` of those that wait and are selected, and returns how many wait. Notes on
 * what is left out go to the diagnostics. */
uint64_t waiting_calls_print(struct output *out, const struct denied_calls *calls, uint64_t limit,
                             bool as_json);

/* `call` is as it stood before the answer. */
void answer_print(struct output *out, const struct denied_call *call, const struct event *answer,
                  bool as_json);

/* `earlier_end` is that of the task that was named, or NULL if `ends` has it. */
void stops_print(struct output *out, const GPtrArray *ends, const struct event *earlier_end,
                 bool as_json);

/* Tokens and their limits. */
#pragma once

#include "base/json/json.h"
#include "report/output.h"

/* `tokens` is from tokens_list(). */
void tokens_print(struct output *out, const json_t *tokens, bool as_json);

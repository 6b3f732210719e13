/* Which tasks a token may have decided. */
#pragma once

#include "collector/tokens.h"
#include "enforce/live_task.h"

/* NULL if it may. Otherwise the limit that the task's start is outside: "principal" or
 * "template". The task is as the token's tenant sees it. One that has not started is outside none.
 */
const char *token_limit_on_task(const struct token *token, const struct live_task *task);

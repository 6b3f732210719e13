/* The routes of enforce/remote/harness_routes.h. */
#pragma once

#include "collector/server/call.h"

bool harness_call_check(struct call *call);

/* Answers with a task's state, after storing the events of a body if they still fit it. */
void harness_call_take(struct call *call);

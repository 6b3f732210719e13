/* The routes of OpenID AuthZEN 1.0. An evaluation is read on a decoder's thread, and is decided and
 * answered on the decider's. */
#pragma once

#include "collector/server/call.h"

#define EVALUATION_PATH "/access/v1/evaluation"
#define EVALUATIONS_PATH "/access/v1/evaluations"
#define AUTHZEN_CONFIGURATION_PATH "/.well-known/authzen-configuration"

bool authzen_check(struct call *call);
void authzen_evaluate(struct call *call);

/* On the loop. */
void authzen_describe(struct call *call);

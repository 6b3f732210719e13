/* Finds a request's route, and who sent it. A new route is a row in routes.c. */
#pragma once

#include "net/server/server.h"

/* Its context is the service. */
extern const struct server_handler routes_handler;

/* Tells a service manager how the service stands, by the protocol of sd_notify(3). */
#pragma once

#include "base/error.h"

/* `state` is lines such as "READY=1". Without $NOTIFY_SOCKET it does nothing. */
MUST_CHECK bool notify_manager(const char *state, GError **error);

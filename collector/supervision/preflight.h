/* `serve --check`: finds what would keep the service from starting or working. */
#pragma once

#include "collector/server/service.h"

/* It fails as service_new() would, and also for tokens or aliases that cannot be read. It opens no
 * log and no socket, and writes nothing, so it can run beside the service. */
MUST_CHECK bool preflight_check(const struct service_options *options, GError **error);

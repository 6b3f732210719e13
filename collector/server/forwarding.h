/* Runs a forwarder for each configured sink. */
#pragma once

#include "collector/server/service_internal.h"

/* Fails, with ERROR_USAGE, for a sink whose settings are wrong. It opens no connection. */
MUST_CHECK bool forwarding_check(const struct config *config, GError **error);

/* From the service's latest settings. A sink that cannot start is reported and tried again, and the
 * rest run. */
struct forwarding *forwarding_start(struct service *service);
void forwarding_stop(struct forwarding *forwarding);

/* Brings the metrics of every sink up to date. Any thread may call. */
void forwarding_measure(const struct service *service);

/* The routes that only read. */
#pragma once

#include "collector/server/call.h"

void read_checkpoint(struct call *call);
void read_template(struct call *call);
void read_health(struct call *call);
void read_readiness(struct call *call);

/* For /metrics. The first runs on the loop, since only the loop may count connections. */
bool read_connections(struct call *call);
void read_metrics(struct call *call);

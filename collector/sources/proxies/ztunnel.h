/* The connections that Istio's ztunnel logs in ambient mode, for the format `envoy`. */
#pragma once

#include "collector/sources/emitter.h"

/* Each emits an event, or is false if this is not the line that ends a connection. */
bool ztunnel_read_line(struct emitter *emitter, struct bytes line);
bool ztunnel_read_json(struct emitter *emitter, struct node record);

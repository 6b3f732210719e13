/* An event's effect, outcome and host from those of an HTTP request, for every format. */
#pragma once

#include "base/text.h"
#include "collector/sources/emitter.h"

/* GET reads, POST creates, PUT writes, PATCH updates, DELETE deletes and CONNECT connects. */
enum effect effect_of_http_method(struct bytes method);

/* Success below 400, a timeout for 408 and 504, unknown for an invalid status. Whether a 403 is a
 * denial is for the format to say. */
enum outcome outcome_of_http_status(struct bytes status);

/* A host as it is written before a port: an IPv6 address gets brackets. */
struct bytes bracketed_host(struct emitter *emitter, struct bytes host);

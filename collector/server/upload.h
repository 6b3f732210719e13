/* The routes that take events: which format a body is in, and how it is mapped. */
#pragma once

#include "collector/server/call.h"

bool upload_check(struct call *call);

void upload_events(struct call *call);
void upload_import(struct call *call);
void upload_otlp(struct call *call);

/* Reads inputs and delivers their events in turn, for `ship`. */
#pragma once

#include "collector/follow/follow_inputs.h"
#include "collector/ship/shipper.h"

struct ship_loop {
    struct shipper *shipper;
    GPtrArray *followers;   /* whose intakes add to the shipper */
    bool once;              /* end once everything is delivered, and fail if it was not */
    uint64_t retry_seconds; /* with `once`, how long an outage may last */
    uint64_t spool_limit;
    struct follow_control control;
    void (*notice)(const char *message, void *context); /* with the control's context */
};

MUST_CHECK bool ship_loop_run(const struct ship_loop *loop, GError **error);

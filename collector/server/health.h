/* Whether the log can be written. It informs /healthz and the operator, and never refuses a
 * request: each one tries the disk afresh. Any thread may call. */
#pragma once

#include "report/output.h"
#include "store/store.h"

/* Borrows the store. `out` gets a diagnostic when a fault begins and ends. */
struct health *health_new(struct store *store, struct output *out);
void health_free(struct health *health);

bool health_is_good(struct health *health);

void health_note_fault(struct health *health, const GError *fault);
void health_note_write(struct health *health);

/* A load balancer sends nothing to a collector that is unhealthy, so no write would ever show that
 * the fault has ended. This finds that out, once no write has failed for a while. After a fault
 * that only a restart can end, it stops the service as SIGTERM does. One thread at a time. */
void health_probe(struct health *health);

/* Fails if health_probe() has stopped the service, and says why. */
MUST_CHECK bool health_check_not_fatal(const struct health *health, GError **error);

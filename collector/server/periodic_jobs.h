/* Work that the service does by the clock, on threads of its own. A new chore is a row in
 * periodic_jobs.c.
 */
#pragma once

#include "collector/server/service_internal.h"

/* Both belong to the loop's thread. Freeing waits for the chores that are running. */
struct periodic_jobs *periodic_jobs_new(struct service *service);
void periodic_jobs_free(struct periodic_jobs *jobs);

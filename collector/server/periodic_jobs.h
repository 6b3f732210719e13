/* Jobs that the service runs on timers, on threads of their own. A new job is a row in
 * periodic_jobs.c.
 */
#pragma once

#include "collector/server/service_internal.h"

/* Both belong to the loop's thread. Freeing waits for the jobs that are running. */
struct periodic_jobs *periodic_jobs_new(struct service *service);
void periodic_jobs_free(struct periodic_jobs *jobs);

/* For a service that stops, after its last commit. */
void periodic_jobs_publish_last(struct service *service);

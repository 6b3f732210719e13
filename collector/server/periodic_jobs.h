/* Jobs that the service runs on timers, on threads of their own. A new job is a row in
 * periodic_jobs.c.
 */
#pragma once

#include "collector/server/service_internal.h"

/* Both belong to the loop's thread. Freeing waits for the jobs that are running. */
struct periodic_jobs *periodic_jobs_new(struct service *service);
void periodic_jobs_free(struct periodic_jobs *jobs);

/* After a reload: has the new settings recorded, and shown by `status`. */
void periodic_jobs_note_settings(struct service *service);

/* For a service that stops, after its last commit: records the last changes, and publishes. */
void periodic_jobs_run_last(struct service *service);

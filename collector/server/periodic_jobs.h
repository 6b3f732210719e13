/* Work that the service does by the clock, on threads of its own. A new chore is a row in
 * periodic_jobs.c.
 */
#pragma once

#include "collector/server/service_internal.h"

/* Both belong to the loop's thread. Freeing waits for the chores that are running. */
struct chores *chores_new(struct service *service);
void chores_free(struct chores *chores);

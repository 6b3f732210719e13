/* The pager: $AALOG_PAGER, else $PAGER, else less, and only when stdout is a terminal. */
#pragma once

#include "base/error.h"

/* The `before_results` of an output, so that a command that prints nothing starts no pager. It
 * takes over stdout, and stderr too if that is a terminal. */
void pager_start(void);

/* Waits until the user leaves the pager, and gives the streams back. Fails if it could not run. */
bool pager_finish(GError **error);

/* A source's `seq` orders its events only until it starts again. */
#pragma once

#include "query/history.h"

/* From each source whose counter has started again to the times of its 0s and 1s. The caller frees
 * it. */
MUST_CHECK GHashTable *restarts_load(struct record_source *source, GError **error);

/* Takes `seq` out of the run's records of each source that restarted in the middle of it, so that
 * their times order them. */
void restarts_drop_seq(GHashTable *restarts, const struct run *run);

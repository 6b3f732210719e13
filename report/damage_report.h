/* A command that only shows records answers from the blocks that can be read, and says so. */
#pragma once

#include "store/snapshot.h"

/* Whether the running command is such a one. */
void damage_allow(bool allowed);

/* If it is, scans of the snapshot pass over damaged blocks, with one warning for each. */
void damage_watch(struct snapshot *snapshot);

bool damage_was_skipped(void);

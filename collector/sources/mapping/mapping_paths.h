/* Tells which top-level members a mapping reads, so that an envelope that it names is left
 * unopened. */
#pragma once

#include "collector/sources/mapping/mapping.h"

/* Whether any path of the mapping, which may be NULL, starts at the member of this name. */
bool mapping_reads_member(const struct mapping *mapping, const char *name);

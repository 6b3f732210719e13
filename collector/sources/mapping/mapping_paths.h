#pragma once

#include "collector/sources/mapping/mapping.h"

/* Whether any path of the mapping, which may be NULL, starts at the member of this name. */
bool mapping_reads_member(const struct mapping *mapping, const char *name);

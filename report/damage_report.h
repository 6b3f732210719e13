/* Warnings that an answer leaves out the records of a damaged block. */
#pragma once

#include "report/output.h"

/* Warns once for each block, however many scans skip it. */
void damage_warn(struct output *out, uint64_t first, uint64_t count, const char *cause);

bool damage_was_skipped(const struct output *out);

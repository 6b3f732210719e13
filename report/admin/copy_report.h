/* What backup and restore print. */
#pragma once

#include "report/output.h"
#include "store/carry_over.h"

void backup_print(struct output *out, uint64_t records, const char *destination, bool as_json);

void restore_print(struct output *out, uint64_t records, const char *destination,
                   const struct carried *from, bool as_json);

/* Warns of whatever the restore may have undone. `passed_over` holds folders' paths. */
void restore_warn(struct output *out, const struct carried *from, const GPtrArray *passed_over);

/* What backup and restore print. */
#pragma once

#include "report/output.h"

void backup_print(struct output *out, uint64_t records, const char *destination, bool as_json);

/* `carried` holds struct carried. It warns of whatever the restore may have undone. */
void restore_print(struct output *out, uint64_t records, const char *destination,
                   const GArray *carried, bool as_json);

/* A restore loses the records that came after the backup, as an erasure of them would. So it keeps
 * what they took from a harness's tasks in the same way: see query/coverage/erased_restraints.h. */
#pragma once

#include "base/json/json.h"
#include "store/carry_over.h"

/* Reads them from those records of the replaced log that the backup lacks. The result is a new
 * reference, or NULL if they cannot be read. It forks, so no other thread may be running. */
json_t *restore_restraints_read(const char *folder, struct snapshot *backup);

/* Records them in the restored log and counts them, or for NULL notes a problem. */
MUST_CHECK bool restore_restraints_write(const json_t *restraints, const char *copy,
                                         struct carried *carried, GError **error);

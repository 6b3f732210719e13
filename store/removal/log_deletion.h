/* Deletes a whole log whose records are no longer needed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Leaves the digest key, and any file that is not the log's. Returns false, and leaves the log
 * usable, if it has grown beyond `size` records or a process has it open. This one must not. */
bool log_delete_if_unused(const char *folder, uint64_t size);

/* Temporary files in $TMPDIR or else /var/tmp, for data that would outgrow the heap. They are
 * unlinked, so they disappear with the process. Not thread-safe. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Returns the descriptor of an empty file, which the caller closes, or -1. The file is not
 * encrypted, so use it only for data that reveals nothing. */
int scratch_open_plain(void);

/* A temporary file of chunks, encrypted with a key that never leaves memory, so that the disk keeps
 * no copy of a record that the log later erases. */
typedef struct scratch Scratch;

/* NULL if there is nowhere to write. */
struct scratch *scratch_open(void);
void scratch_close(struct scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_close)

/* The offset of the next chunk to be appended. */
uint64_t scratch_end(const struct scratch *scratch);

/* Encrypts `chunk` in place and appends it. After a failure, earlier chunks can still be read, but
 * no more may be appended. */
MUST_CHECK bool scratch_append(struct scratch *scratch, GString *chunk);

/* Reads the chunk at `offset` into `chunk`, and advances `offset` to the next one. */
MUST_CHECK bool scratch_read(struct scratch *scratch, uint64_t *offset, GString *chunk,
                             GError **error);

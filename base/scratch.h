/* Room on a disk for what would outgrow the heap, in $TMPDIR or else /var/tmp. The files have no
 * name and end with the process. One thread at a time. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* An empty file's descriptor, which the caller closes, or -1. For what reveals nothing. */
int scratch_open_plain(void);

/* Pieces of bytes, encrypted under a key that never leaves memory: no disk keeps a record that the
 * log later erases. */
typedef struct scratch Scratch;

/* NULL if there is nowhere to write. */
struct scratch *scratch_open(void);
void scratch_close(struct scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_close)

/* Where the next piece will be. */
uint64_t scratch_end(const struct scratch *scratch);

/* Scrambles `piece`. After a failure, earlier pieces can be read, and no more may be appended. */
MUST_CHECK bool scratch_append(struct scratch *scratch, GString *piece);

/* Replaces `piece` with the one at `offset`, which moves on to the next. */
MUST_CHECK bool scratch_read(struct scratch *scratch, uint64_t *offset, GString *piece,
                             GError **error);

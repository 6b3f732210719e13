/* Makes the proofs of proof_file.h from a log. Start with a zeroed file. What cannot be proved is
 * ERROR_INPUT. */
#pragma once

#include "store/proof/proof_file.h"
#include "store/snapshot.h"

/* That a record is in the log. The proof holds the record, or its stub if it was erased. */
MUST_CHECK bool prove_record(struct snapshot *snapshot, uint64_t index, struct proof_file *file,
                             GError **error);

/* That the log has only grown since a signed checkpoint. Messages call that by its `path`. */
MUST_CHECK bool prove_growth(struct snapshot *snapshot, const char *note, const char *path,
                             struct proof_file *file, GError **error);

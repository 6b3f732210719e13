/* Proofs as text: a C2SP tlog-proof shows one record, and the body of a C2SP tlog-witness
 * add-checkpoint request shows that a log only grew. Lines end in LF. Every refusal of a file is
 * ERROR_INPUT. */
#pragma once

#include "base/bytes.h"
#include "store/proof/note.h"
#include "store/proof/proof.h"

enum proof_type {
    PROOF_INCLUSION,
    PROOF_CONSISTENCY,
};

struct proof_file {
    enum proof_type type;
    uint64_t position; /* the record's index, or the old size */
    GString *extra;    /* the canonical record or its erased stub; may be NULL */
    struct proof proof;
    char *note; /* the signed checkpoint */
};

typedef struct proof_file ProofFile;

void proof_file_clear(struct proof_file *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProofFile, proof_file_clear)

void proof_file_append(GString *out, const struct proof_file *file);

/* Takes only what proof_file_append() could have written. Start with a zeroed file. */
MUST_CHECK bool proof_file_parse(const char *text, struct proof_file *file, GError **error);

/* Checks an inclusion proof against its checkpoint, which the caller has verified. The leaf is that
 * of `record`, or of the file's own if that is NULL; where there are both, they must agree. */
MUST_CHECK bool proof_file_check_inclusion(const struct proof_file *file,
                                           const struct checkpoint *checkpoint,
                                           const GString *record, bool *leaf_only, GError **error);

/* Likewise, for a consistency proof. */
MUST_CHECK bool proof_file_check_consistency(const struct proof_file *file,
                                             const struct checkpoint *old,
                                             const struct checkpoint *checkpoint, GError **error);

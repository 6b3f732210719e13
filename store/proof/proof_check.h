/* Checks a proof or a bundle without the log. What does not hold is ERROR_INPUT. */
#pragma once

#include "base/line_reader.h"
#include "store/proof/note.h"
#include "store/removal/removal.h"

enum proved {
    PROVED_INCLUSION,
    PROVED_CONSISTENCY,
    PROVED_BUNDLE,
};

typedef struct proof_check {
    /* What the auditor brings. The caller sets these, and zeroes the rest. */
    const GPtrArray *keys;        /* verifier keys, any of which may have signed */
    const struct checkpoint *old; /* that the log must start with, or NULL */
    const GString *record;        /* that must be proved, or NULL */

    /* What was proved. */
    enum proved type;
    struct checkpoint checkpoint;
    uint64_t index;            /* of an inclusion */
    char *shown;               /* its record; NULL if only the leaf hash is proved */
    uint64_t records;          /* of a bundle */
    struct record_range range; /* where a bundle leaves nothing out; may be empty */
    uint64_t erased, pruned;   /* in that range */
} ProofCheck;

/* Reads the file from the reader's current line on. */
MUST_CHECK bool proof_check_run(struct proof_check *check, struct line_reader *lines,
                                GError **error);

void proof_check_clear(struct proof_check *check);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProofCheck, proof_check_clear)

/* As checkpoint_verify(), with several keys. */
MUST_CHECK bool checkpoint_verify_by_any(const char *note, const GPtrArray *keys,
                                         struct checkpoint *checkpoint, GError **error);

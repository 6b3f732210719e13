/* Appending: number, hash, seal, sign and commit, all in one write transaction that reads the head
 * afresh, so that the chain cannot fork however many processes write. One thread at a time. */
#pragma once

#include "store/db/view.h"

/* Borrows the folder's name and the db. After a failure the writer must be freed, since what it
 * remembers of the log may not have been committed. */
struct writer *writer_new(const char *folder, struct db *db);
void writer_free(struct writer *writer);

/* Gives a database that has no head the head of an empty log. */
MUST_CHECK bool writer_found_log(struct writer *writer, GError **error);

/* One commit. */
struct addition {
    struct batch *const *batches;
    size_t count;
    uint64_t seal_to;     /* the records below this index must first be in blocks */
    struct bytes pending; /* a removal's note to itself, or empty */
    const char *new_key;  /* the verifier key that signs from this commit on, or NULL */
};

/* As store_append() and store_dry_run(). */
MUST_CHECK bool writer_append(struct writer *writer, const struct addition *addition,
                              GError **error);
MUST_CHECK bool writer_dry_run(struct writer *writer, struct batch *batch, GError **error);

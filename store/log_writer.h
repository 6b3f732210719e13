/* Appends records to the log. It numbers and hashes them, seals a full tail into a block, signs a
 * checkpoint and commits. All of that is one write transaction that starts by rereading the head,
 * so the chain cannot fork however many processes write. One thread at a time. */
#pragma once

#include "event/redact/digest.h"
#include "store/db/view.h"

/* Borrows the folder's name and the db. After a failure the writer must be freed, since what it
 * remembers of the log may not have been committed. */
struct log_writer *log_writer_new(const char *folder, struct db *db);
void log_writer_free(struct log_writer *writer);

/* Gives a database that has no head the head of an empty log. */
MUST_CHECK bool log_writer_create_log(struct log_writer *writer, GError **error);

/* What to write in one commit. */
struct append_request {
    struct batch *const *batches;
    size_t count;
    uint64_t seal_to;     /* the records below this index must first be in blocks */
    struct bytes pending; /* stored under PENDING_KEY by a removal; or empty */
    const char *new_key;  /* the verifier key that signs from this commit on, or NULL */
    const struct digest_key *digest_key; /* for digest_key_bind(), or NULL */
    bool replaces_digest_key;
};

/* As store_append() and store_dry_run(). */
MUST_CHECK bool log_writer_append(struct log_writer *writer, const struct append_request *request,
                                  GError **error);
MUST_CHECK bool log_writer_dry_run(struct log_writer *writer, struct batch *batch, GError **error);

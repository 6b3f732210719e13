/* Each token's share of the log: of the next commit, and of the log.reject records. Any thread may
 * call, except the committer's and the loop's where it says that the call waits. */
#pragma once

#include "store/store.h"

enum {
    /* The cost of a commit is its bytes, and this many more for each event. */
    EVENT_COST = 256,
    COMMIT_COST = 8 << 20, /* about a tenth of a second */
};

/* Borrows the store. */
struct senders *senders_new(struct store *store);
void senders_free(struct senders *senders);

/* Waits while the sender has much in the committer's queue, and then counts this cost too. So
 * another sender's commit waits for little of it. */
void senders_begin_commit(struct senders *senders, const char *name, size_t cost);
void senders_end_commit(struct senders *senders, const char *name, size_t cost);

/* Whether so many log.reject records of the sender may be written now. If not, hold them. */
bool senders_may_record(struct senders *senders, const char *name, size_t records);

/* Adds a batch of log.reject records to the counts that are held for their senders. */
void senders_hold_refusals(struct senders *senders, const struct batch *rejects);

/* Writes the held counts that are due, or all of them, and waits. What fails stays held. */
MUST_CHECK bool senders_record_refusals(struct senders *senders, bool all, GError **error);

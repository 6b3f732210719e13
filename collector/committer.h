/* Group commit: a thread that writes batches to the log while other threads decode the next ones.
 * All waiting batches share one commit, in the order they were submitted. */
#pragma once

#include "store/store.h"

/* Runs on the committer's thread, once the batch is durable or `error` says why it is not. The
 * batch is freed afterwards. */
typedef void commit_callback(const struct batch *batch, const GError *error, void *context);

typedef struct committer Committer;

/* Borrows the store. */
struct committer *committer_new(struct store *store);

/* Waits until every batch has had its callback. */
void committer_free(struct committer *committer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Committer, committer_free)

/* Takes ownership of the batch, and blocks while the queue is full. Any thread may call, except the
 * committer's own. */
void committer_submit(struct committer *committer, struct batch *batch, commit_callback *done,
                      void *context);

/* Likewise for several batches, which share a commit: all are stored, or none. */
void committer_submit_all(struct committer *committer, struct batch *const *batches, size_t count,
                          commit_callback *done, void *context);

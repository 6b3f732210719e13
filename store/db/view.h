/* What is known of the log as of one commit, copied out of the database: the head, a summary of
 * each block, and the tail. A snapshot reads one once; the writer keeps one up to date. */
#pragma once

#include "store/block/block.h"
#include "store/db/db.h"
#include "store/proof/note.h"

enum {
    HEAD_KEY,
    PENDING_KEY,   /* the description of an unfinished removal */
    DIGEST_ID_KEY, /* identifies the log's digest key: see digest_key.h */
};

/* Fails with ERROR_NEWER if this program cannot read the log or, in a write transaction, cannot
 * write to it. So every write transaction starts with this, or with view_refresh(). */
MUST_CHECK bool head_read(struct txn *txn, struct head *head, GError **error);
MUST_CHECK bool head_write(struct txn *txn, const struct head *head, GError **error);

struct view {
    struct head head;
    GArray *summaries;
    struct batch *tail;
};

void view_init(struct view *view);
void view_clear(struct view *view);

/* Reads what has been committed since the last call. After a failure the view must be cleared. */
MUST_CHECK bool view_refresh(struct view *view, struct txn *txn, GError **error);

/* Fails if the view lacks what a checkpoint, read before it, says was committed. LMDB silently
 * falls back to an earlier commit when the newest is damaged. */
MUST_CHECK bool view_check_against(const struct view *view, const struct checkpoint *checkpoint,
                                   GError **error);

static inline const struct summary *view_summary(const struct view *view, uint64_t block)
{
    return &g_array_index(view->summaries, struct summary, block);
}

/* As block_open(), by number. */
MUST_CHECK bool view_open_block(const struct view *view, struct txn *txn, uint64_t number,
                                struct block *block, GError **error);

/* Numbered jobs whose results one thread takes in order, while spare cores work on the next few.
 * That thread works too when it would wait, so with one core or one job no thread is started. */
#pragma once

#include <glib.h>

enum {
    LOOKAHEAD_SLOTS_MAX = 8
};

/* Leaves its result in the caller's slot of that number. Runs on any thread, for several slots at
 * once. */
typedef void lookahead_work(size_t job, size_t slot, void *context);

typedef struct lookahead Lookahead;

/* How many slots the caller must have ready for that many jobs. */
size_t lookahead_slots(size_t jobs);

struct lookahead *lookahead_new(size_t jobs, lookahead_work *work, void *context);

/* The slot of the next job, once that is done. It is the caller's until the next call. */
size_t lookahead_next(struct lookahead *lookahead);

/* Waits for the jobs that have begun, and drops the rest. */
void lookahead_free(struct lookahead *lookahead);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookahead, lookahead_free)

/* Runs numbered jobs in parallel and hands their results to one consumer thread in order, while
 * spare cores work on the next few. The consumer also runs jobs rather than wait, so with one core
 * or one job no thread is started. */
#pragma once

#include <glib.h>

enum {
    LOOKAHEAD_SLOTS_MAX = 8
};

/* Runs one job and stores its result in the caller's slot number `slot`. Called from any thread,
 * for several slots at once. */
typedef void lookahead_work(size_t job, size_t slot, void *context);

typedef struct lookahead Lookahead;

/* How many slots the caller must have ready for that many jobs. */
size_t lookahead_slots(size_t jobs);

struct lookahead *lookahead_new(size_t jobs, lookahead_work *work, void *context);

/* Waits for the next job and returns its slot, which the caller may use until the next call. */
size_t lookahead_next(struct lookahead *lookahead);

/* Waits for the jobs that have begun, and drops the rest. */
void lookahead_free(struct lookahead *lookahead);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookahead, lookahead_free)

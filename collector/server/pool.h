/* Threads that start when they are first needed, take jobs, and share themselves among the jobs'
 * owners. GThreadPool never joins its threads, and one that is still ending would race with
 * OpenSSL's cleanup at exit. */
#pragma once

#include <glib.h>

struct pool *pool_new(const char *name, unsigned threads, GFunc work, void *context);

/* One owner may use all the `threads`. The `spare` ones take only the job of an owner who has none
 * running, so that it need not wait for another's to end. */
struct pool *pool_new_with_spare(const char *name, unsigned threads, unsigned spare, GFunc work,
                                 void *context);

/* Waits for every job that was pushed. */
void pool_free(struct pool *pool);

/* An owner's jobs start in order. A free thread goes to the owner who has the fewest running. */
void pool_push_for(struct pool *pool, const char *name, void *job);
void pool_push(struct pool *pool, void *job);

/* How many of the owner's jobs no thread has taken yet. */
unsigned pool_backlog(struct pool *pool, const char *name);

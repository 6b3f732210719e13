/* Threads that take jobs from one queue. GThreadPool never joins its threads, and one that is still
 * ending would race with OpenSSL's cleanup at exit. */
#pragma once

#include <glib.h>

struct pool *pool_new(const char *name, unsigned threads, GFunc work, void *context);

/* Waits for every job that was pushed. */
void pool_free(struct pool *pool);

void pool_push(struct pool *pool, void *job);

/* Jobs that no thread has taken yet, less the threads that are idle. */
int pool_backlog(struct pool *pool);

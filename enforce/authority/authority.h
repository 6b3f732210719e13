/* The one place in a collector where tasks are decided on. Its thread runs all waiting jobs in
 * order, under the lock that local harnesses take, and then commits their records together.
 *
 * A1: a job sees all that was committed before it was submitted, and what earlier jobs recorded.
 * A2: a job is done only once what it saw and what it recorded are durable.
 * A3: all state comes from the log, so a restart restores nothing. */
#pragma once

#include "enforce/live_task.h"

struct authority;

/* The task as it now stands, valid until the job returns. One that never started has no start.
 * NULL if the log cannot be read. `id` is redacted. With a `tenant`, other tenants' tasks are
 * absent. */
MUST_CHECK const struct live_task *authority_task(struct authority *authority, const char *id,
                                                  const char *tenant, GError **error);

struct credential_holder {
    const struct live_task *task; /* NULL if there is none, or there are several */
    bool has_expired;             /* it was that task's, and no longer is */
};

/* By the `credential` events that are valid now. `tenant` is the asker's, or NULL. */
MUST_CHECK bool authority_find_holder(struct authority *authority, const char *credential,
                                      const char *tenant, struct credential_holder *holder,
                                      GError **error);

/* Adds redacted events, which all name one task or none, to the next commit and to that task's
 * state. All that was borrowed from that state is invalid afterwards. */
void authority_record(struct authority *authority, const struct event *const *events, size_t count);

/* For the thread that runs the jobs. */

/* Borrows the store, and copies the key. */
struct authority *authority_new(struct store *store, const struct digest_key *key);
void authority_free(struct authority *authority);

/* Takes the lock and catches up with the log. Unless it fails, authority_commit() must follow. */
MUST_CHECK bool authority_begin(struct authority *authority, GError **error);

/* Stores what has been recorded since, and releases the lock. `*stored` is how many records. */
MUST_CHECK bool authority_commit(struct authority *authority, size_t *stored, GError **error);

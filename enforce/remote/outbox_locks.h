/* The locks of those who send from an outbox. Each is one byte of a file that stays empty:
 *
 *     byte 0                   held by `erase`; no request starts meanwhile
 *     a component's number     held during a request, so that events are seldom sent twice
 *     any later byte           held by one background sender, for its life */
#pragma once

#include "event/event.h"

#define SENDER_LOCK_FILE "sender.lock"

/* These return a descriptor that holds the lock until it is closed, or -1. */

int outbox_lock_erasure(const char *outbox_folder, GTimeSpan wait);

/* Waits up to `wait` for the request that is under way. Going on without the lock is safe. */
int outbox_lock_requests(const char *outbox_folder, enum component component, GTimeSpan wait);

/* Does not wait. With -1, errno is EAGAIN if another process has it. */
int outbox_lock_sender(const char *outbox_folder, uint32_t number);

typedef int OutboxLock;
void outbox_unlock(int lock);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(OutboxLock, outbox_unlock, -1)

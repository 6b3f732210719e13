/* Bytes on their way between descriptors. Unlike a GString, it survives a lack of memory. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <sys/types.h>

/* Zeroed to start. */
struct byte_queue {
    uint8_t *memory;
    size_t start, end, capacity;
};

void byte_queue_clear(struct byte_queue *queue);

/* Borrowed until the queue next changes. */
struct bytes byte_queue_peek(const struct byte_queue *queue);

static inline size_t byte_queue_size(const struct byte_queue *queue)
{
    return queue->end - queue->start;
}

/* Makes room for so many more bytes. False if there is no memory. */
MUST_CHECK bool byte_queue_reserve(struct byte_queue *queue, size_t size);

/* The room must have been reserved. */
void byte_queue_put(struct byte_queue *queue, struct bytes bytes);

void byte_queue_drop(struct byte_queue *queue, size_t size);

/* One read() to its end, or one write() of at most `size` bytes from its start. Each returns as
 * that does; a read may also fail with ENOMEM. */
ssize_t byte_queue_read(struct byte_queue *queue, int fd);
ssize_t byte_queue_write(struct byte_queue *queue, int fd, size_t size);

/* Whether such a result means that the descriptor is of no more use. */
bool transfer_has_failed(ssize_t result);

#include "enforce/mcp/byte_queue.h"

#include <errno.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    KEPT_BYTES = 1 << 20,
};

void byte_queue_clear(struct byte_queue *queue)
{
    g_free(queue->memory);
    *queue = (struct byte_queue){ 0 };
}

struct bytes byte_queue_peek(const struct byte_queue *queue)
{
    return (struct bytes){ queue->memory ? queue->memory + queue->start : (const uint8_t *)"",
                           byte_queue_size(queue) };
}

bool byte_queue_reserve(struct byte_queue *queue, size_t size)
{
    if (size <= queue->capacity - queue->end)
        return true;
    if (queue->start > 0) {
        memmove(queue->memory, queue->memory + queue->start, byte_queue_size(queue));
        queue->end -= queue->start;
        queue->start = 0;
    }
    const size_t capacity = queue->end + queue->end / 4 + size;
    if (capacity <= queue->capacity)
        return true;
    uint8_t *memory = g_try_realloc(queue->memory, capacity);
    if (!memory)
        return false;
    queue->memory = memory;
    queue->capacity = capacity;
    return true;
}

void byte_queue_put(struct byte_queue *queue, struct bytes bytes)
{
    g_assert(bytes.size <= queue->capacity - queue->end);
    if (bytes.size > 0)
        memcpy(queue->memory + queue->end, bytes.at, bytes.size);
    queue->end += bytes.size;
}

void byte_queue_drop(struct byte_queue *queue, size_t size)
{
    queue->start += size;
    if (queue->start == queue->end && queue->capacity > KEPT_BYTES)
        byte_queue_clear(queue);
}

ssize_t byte_queue_read(struct byte_queue *queue, int fd)
{
    if (!byte_queue_reserve(queue, READ_BYTES)) {
        errno = ENOMEM;
        return -1;
    }
    const ssize_t size = read(fd, queue->memory + queue->end, READ_BYTES);
    queue->end += (size_t)MAX(size, 0);
    return size;
}

ssize_t byte_queue_write(struct byte_queue *queue, int fd, size_t size)
{
    const struct bytes held = byte_queue_peek(queue);
    const ssize_t written = write(fd, held.at, MIN(size, held.size));
    if (written > 0)
        byte_queue_drop(queue, (size_t)written);
    return written;
}

bool transfer_has_failed(ssize_t result)
{
    return result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR);
}

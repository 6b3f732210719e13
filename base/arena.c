#include "base/arena.h"

#include <string.h>

enum {
    ALIGNMENT = 8,
    CHUNK_MIN = 2048,
    CHUNK_MAX = 1 << 20,
};

struct arena_chunk {
    struct arena_chunk *older;
    size_t size;
    char bytes[];
};

static void add_chunk(struct arena *arena, size_t needed)
{
    const size_t usual = arena->chunks ? MIN(2 * arena->chunks->size, CHUNK_MAX) : CHUNK_MIN;
    const size_t size = MAX(usual, needed);
    struct arena_chunk *chunk = g_malloc(sizeof *chunk + size);
    chunk->older = arena->chunks;
    chunk->size = size;
    *arena = (struct arena){ .chunks = chunk, .free = chunk->bytes, .left = size };
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->chunks || size > arena->left)
        add_chunk(arena, size);
    void *memory = arena->free;
    arena->free += size;
    arena->left -= size;
    return memory;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (size > 0)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

static void free_chunks(struct arena_chunk *chunk)
{
    while (chunk) {
        struct arena_chunk *older = chunk->older;
        g_free(chunk);
        chunk = older;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_chunk *newest = arena->chunks;
    if (!newest)
        return;
    free_chunks(g_steal_pointer(&newest->older));
    arena->free = newest->bytes;
    arena->left = newest->size;
}

void arena_clear(struct arena *arena)
{
    free_chunks(arena->chunks);
    *arena = (struct arena){ 0 };
}

/* An arena allocator, for many small objects that are freed together. A zeroed arena is ready to
 * use. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    char *free;
    size_t left;
};

/* Uninitialised and aligned for any scalar but long double. Never NULL. */
void *arena_alloc(struct arena *arena, size_t size) G_GNUC_MALLOC;
#define arena_new(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

/* Copies `size` bytes and puts a NUL after them. */
char *arena_copy(struct arena *arena, const void *bytes, size_t size);

/* Copies a C string; NULL stays NULL. */
char *arena_strdup(struct arena *arena, const char *text);

/* Frees every allocation, but keeps the newest chunk for reuse. */
void arena_reset(struct arena *arena);
void arena_clear(struct arena *arena);

typedef struct arena Arena;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)

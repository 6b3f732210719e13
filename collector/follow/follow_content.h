/* The bytes of an open file, or of what a compressed file holds, read at any offset. */
#pragma once

#include "base/bytes.h"

#include <sys/types.h>

enum {
    FOLLOW_READ_BYTES = 1 << 20
};

/* What tells one file from another, and whether it has changed. Times are in nanoseconds. */
struct file_status {
    uint64_t device, inode, size;
    int64_t modified, changed;
    int64_t created; /* 0 if the file system does not say */
    bool is_regular, is_link, is_unlinked;
};

/* Follows symbolic links. */
bool file_status_of(const char *path, struct file_status *status);

/* Of a symbolic link, it is the link's own. */
bool link_status_of(const char *path, struct file_status *status);

static inline bool file_status_is_same(const struct file_status *a, const struct file_status *b)
{
    return a->device == b->device && a->inode == b->inode;
}

/* The first `size` bytes of some content, known by a checksum of their two ends. It reveals
 * truncation and the reuse of an inode, and identifies a copy. Zeroed, it is the empty extent. */
struct extent {
    uint64_t size, fingerprint;
};

typedef struct content Content;

/* NULL, with errno set, unless the path is a regular file that can be read. `seed` keys the
 * fingerprints. */
struct content *content_open(const char *path, uint64_t seed);
void content_free(struct content *content);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Content, content_free)

/* From now on, reads give the decompressed bytes. Going back by more than FOLLOW_READ_BYTES then
 * starts the decompression again. */
void content_decompress(struct content *content);
bool content_is_compressed(const struct content *content);

/* Whether the last read ended early, because the compressed data is damaged or cut short. */
bool content_is_damaged(const struct content *content);

/* Frees the memory of decompression, until the next read. */
void content_rewind(struct content *content);

struct file_status content_status(const struct content *content);

/* The name that the file has now, or had when it was deleted. NULL without /proc. */
char *content_name(const struct content *content);

/* As pread(). */
ssize_t content_read(struct content *content, uint8_t *out, size_t size, uint64_t offset);

/* False if the content is shorter than `size`. */
bool content_extent(struct content *content, uint64_t size, struct extent *extent);
bool content_whole_extent(struct content *content, struct extent *extent);

/* `content` may be NULL, which holds nothing. */
bool content_holds(struct content *content, struct extent extent);

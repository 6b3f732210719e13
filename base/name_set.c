/* Open addressing, with 0 for a free slot. */
#include "base/name_set.h"

#include "base/hash_table.h"
#include "base/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_SLOTS = 64,
    HEAP_BYTES_MAX = 4 << 20,
};

struct name_set {
    uint64_t *slots;
    size_t size, count; /* slots, a power of two; and those in use */
    bool mapped;
};

/* Allocates the disk blocks first, since a full disk would otherwise raise SIGBUS. NULL on
 * failure. */
static uint64_t *map_zeros(size_t bytes)
{
    const int file = scratch_open_plain();
    if (file < 0)
        return NULL;
    void *zeros = posix_fallocate(file, 0, (off_t)bytes) == 0
                      ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    close(file);
    return zeros == MAP_FAILED ? NULL : zeros;
}

static struct name_set empty_set(size_t size)
{
    const size_t bytes = size * sizeof(uint64_t);
    uint64_t *mapped = bytes > HEAP_BYTES_MAX ? map_zeros(bytes) : NULL;
    return (struct name_set){ mapped ? mapped : g_new0(uint64_t, size), size, 0, mapped != NULL };
}

static void release_slots(struct name_set *set)
{
    if (set->mapped)
        munmap(set->slots, set->size * sizeof *set->slots);
    else
        g_free(set->slots);
}

struct name_set *name_set_new(void)
{
    struct name_set *set = g_new(struct name_set, 1);
    *set = empty_set(FIRST_SLOTS);
    return set;
}

void name_set_free(struct name_set *set)
{
    if (set)
        release_slots(set);
    g_free(set);
}

static uint64_t key_of(const char *first, const char *second)
{
    const uint64_t hashes[] = { secret_hash(first, strlen(first)),
                                second ? secret_hash(second, strlen(second)) : 0 };
    const uint64_t key = secret_hash(hashes, sizeof hashes);
    return key ? key : 1;
}

/* The slot with this key, or the free one where it would go. */
static uint64_t *find_slot(const struct name_set *set, uint64_t key)
{
    size_t position = key & (set->size - 1);
    while (set->slots[position] && set->slots[position] != key)
        position = (position + 1) & (set->size - 1);
    return &set->slots[position];
}

static void grow(struct name_set *set)
{
    struct name_set larger = empty_set(2 * set->size);
    for (size_t i = 0; i < set->size; i++)
        if (set->slots[i])
            *find_slot(&larger, set->slots[i]) = set->slots[i];
    larger.count = set->count;
    release_slots(set);
    *set = larger;
}

bool name_set_add(struct name_set *set, const char *first, const char *second)
{
    const uint64_t key = key_of(first, second);
    uint64_t *slot = find_slot(set, key);
    if (*slot)
        return false;
    *slot = key;
    if (++set->count > set->size / 4 * 3)
        grow(set);
    return true;
}

bool name_set_has(const struct name_set *set, const char *first, const char *second)
{
    return set->count > 0 && *find_slot(set, key_of(first, second)) != 0;
}

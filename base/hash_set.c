/* Open addressing. A slot is a hash, or 0 if it is free, and in a counting set a u32 after it. */
#include "base/hash_set.h"

#include "base/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_CAPACITY = 64,
    HEAP_BYTES_MAX = 4 << 20,
};

static size_t slot_size(const struct hash_set *set)
{
    return sizeof(uint64_t) + (set->kind == HASH_SET_COUNTING ? sizeof(uint32_t) : 0);
}

/* Allocates the disk blocks first, since a full disk would otherwise raise SIGBUS. NULL on
 * failure. */
static uint8_t *map_zeros(size_t bytes)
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

static struct hash_set empty_set(enum hash_set_kind kind, size_t capacity)
{
    struct hash_set set = { .kind = kind, .capacity = capacity };
    const size_t bytes = capacity * slot_size(&set);
    uint8_t *mapped = kind == HASH_SET_PLAIN && bytes > HEAP_BYTES_MAX ? map_zeros(bytes) : NULL;
    set.is_mapped = mapped != NULL;
    set.slots = mapped ? mapped : g_malloc0(bytes);
    return set;
}

void hash_set_init(struct hash_set *set, enum hash_set_kind kind)
{
    *set = empty_set(kind, FIRST_CAPACITY);
}

void hash_set_clear(struct hash_set *set)
{
    if (set->is_mapped)
        munmap(set->slots, set->capacity * slot_size(set));
    else
        g_free(set->slots);
    *set = (struct hash_set){ 0 };
}

void hash_set_remove_all(struct hash_set *set)
{
    memset(set->slots, 0, set->capacity * slot_size(set));
    set->count = 0;
}

static uint64_t hash_in(const uint8_t *slot)
{
    uint64_t hash = 0;
    memcpy(&hash, slot, sizeof hash);
    return hash;
}

/* The slot with this hash, or the free one where it would go. */
static uint8_t *find_slot(const struct hash_set *set, uint64_t hash)
{
    for (size_t position = hash;; position++) {
        uint8_t *slot = set->slots + (position & (set->capacity - 1)) * slot_size(set);
        if (hash_in(slot) == 0 || hash_in(slot) == hash)
            return slot;
    }
}

static void grow(struct hash_set *set)
{
    struct hash_set larger = empty_set(set->kind, 2 * set->capacity);
    for (size_t i = 0; i < set->capacity; i++) {
        const uint8_t *slot = set->slots + i * slot_size(set);
        if (hash_in(slot) != 0)
            memcpy(find_slot(&larger, hash_in(slot)), slot, slot_size(set));
    }
    larger.count = set->count;
    hash_set_clear(set);
    *set = larger;
}

static uint8_t *insert(struct hash_set *set, uint64_t hash)
{
    if (set->count == set->capacity / 4 * 3)
        grow(set);
    hash = MAX(hash, 1);
    uint8_t *slot = find_slot(set, hash);
    set->count += hash_in(slot) == 0;
    memcpy(slot, &hash, sizeof hash);
    return slot;
}

bool hash_set_add(struct hash_set *set, uint64_t hash)
{
    const size_t before = set->count;
    insert(set, hash);
    return set->count > before;
}

bool hash_set_has(const struct hash_set *set, uint64_t hash)
{
    return hash_in(find_slot(set, MAX(hash, 1))) != 0;
}

uint32_t hash_set_increment(struct hash_set *set, uint64_t hash, uint32_t floor)
{
    uint8_t *stored = insert(set, hash) + sizeof hash;
    uint32_t count = 0;
    memcpy(&count, stored, sizeof count);
    count = MAX(count, floor) + 1;
    memcpy(stored, &count, sizeof count);
    return count;
}

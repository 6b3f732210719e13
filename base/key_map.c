#include "base/key_map.h"

#include <string.h>

struct key_map key_map_new(struct arena *arena, size_t capacity)
{
    const size_t count = (size_t)1 << g_bit_storage(capacity + capacity / 2);
    struct key_slot *slots = arena_new(arena, struct key_slot, count);
    return (struct key_map){ memset(slots, 0, count * sizeof *slots), count - 1 };
}

/* Keys are odd, so their lowest bit is left out. */
static struct key_slot *find_slot(const struct key_map *map, uint64_t key)
{
    size_t at = key >> 1 & map->mask;
    while (map->slots[at].key != 0 && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

void *key_map_get(const struct key_map *map, uint64_t key)
{
    return find_slot(map, key)->value;
}

void **key_map_slot(struct key_map *map, uint64_t key)
{
    struct key_slot *slot = find_slot(map, key);
    slot->key = key;
    return &slot->value;
}

void *key_map_add(struct key_map *map, uint64_t key, void *value)
{
    void **place = key_map_slot(map, key);
    return *place ? *place : (*place = value);
}

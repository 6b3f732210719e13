#include "collector/occurrences.h"

#include "base/hash_table.h"
#include "event/row.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 1024
};

/* An open-addressing table that stores only hashes: a full epoch takes 48 MiB, a fraction of a
 * GHashTable's need. A collision, about one epoch in four million, gives an event too high an
 * ordinal: it may then be stored again, but is never lost. */
struct slot {
    uint64_t hash;
    uint32_t count; /* 0 in a free slot */
} __attribute__((packed));

struct occurrences {
    struct slot *slots;
    size_t capacity; /* a power of two */
    size_t used;
    size_t epoch_size;
    uint32_t epoch;
    GString *row;
};

struct occurrences *occurrences_new(size_t epoch_size)
{
    struct occurrences *occurrences = g_new(struct occurrences, 1);
    *occurrences = (struct occurrences){
        .slots = g_new0(struct slot, FIRST_CAPACITY),
        .capacity = FIRST_CAPACITY,
        .epoch_size = epoch_size,
        .row = g_string_new(NULL),
    };
    return occurrences;
}

void occurrences_free(struct occurrences *occurrences)
{
    if (!occurrences)
        return;
    g_string_free(occurrences->row, TRUE);
    g_free(occurrences->slots);
    g_free(occurrences);
}

static struct slot *find_slot(struct slot *slots, size_t capacity, uint64_t hash)
{
    size_t position = hash & (capacity - 1);
    while (slots[position].count != 0 && slots[position].hash != hash)
        position = (position + 1) & (capacity - 1);
    return &slots[position];
}

static void grow(struct occurrences *occurrences)
{
    const size_t capacity = 2 * occurrences->capacity;
    struct slot *slots = g_new0(struct slot, capacity);
    for (size_t i = 0; i < occurrences->capacity; i++) {
        if (occurrences->slots[i].count != 0)
            *find_slot(slots, capacity, occurrences->slots[i].hash) = occurrences->slots[i];
    }
    g_free(occurrences->slots);
    occurrences->slots = slots;
    occurrences->capacity = capacity;
}

static void start_epoch(struct occurrences *occurrences)
{
    memset(occurrences->slots, 0, occurrences->capacity * sizeof(struct slot));
    occurrences->used = 0;
    occurrences->epoch++;
}

/* Leaves out a `source` that equals its default, as the store treats the two alike. */
static const GString *encode(const struct event *event, GString *row)
{
    field_set wanted = ALL_FIELDS;
    if (g_strcmp0(event_text(event, FIELD_SOURCE), event_choice(event, FIELD_COMPONENT)) == 0)
        wanted &= ~FIELD_BIT(FIELD_SOURCE);
    g_string_truncate(row, 0);
    row_encode(row, event, wanted);
    return row;
}

uint64_t occurrences_hash(struct occurrences *occurrences, const struct event *event, uint64_t seed)
{
    const GString *row = encode(event, occurrences->row);
    return XXH3_64bits_withSeed(row->str, row->len, seed);
}

void occurrences_set_epoch(struct occurrences *occurrences, uint32_t epoch)
{
    occurrences->epoch = epoch;
}

struct occurrence occurrences_count_hash(struct occurrences *occurrences, uint64_t hash,
                                         uint32_t taken)
{
    if (occurrences->used == occurrences->epoch_size)
        start_epoch(occurrences);
    else if (occurrences->used == occurrences->capacity / 4 * 3)
        grow(occurrences);

    struct slot *slot = find_slot(occurrences->slots, occurrences->capacity, hash);
    occurrences->used += slot->count == 0;
    slot->hash = hash;
    slot->count = MAX(slot->count, taken) + 1;
    return (struct occurrence){ .epoch = occurrences->epoch, .ordinal = slot->count };
}

struct occurrence occurrences_count(struct occurrences *occurrences, const struct event *event)
{
    const GString *row = encode(event, occurrences->row);
    return occurrences_count_hash(occurrences, secret_hash(row->str, row->len), 0);
}

char *occurrence_id(struct occurrence occurrence, char out[OCCURRENCE_ID_SIZE])
{
    if (occurrence.epoch == 0)
        g_snprintf(out, OCCURRENCE_ID_SIZE, "occurrence-%" PRIu32, occurrence.ordinal);
    else
        g_snprintf(out, OCCURRENCE_ID_SIZE, "occurrence-%" PRIu32 "-epoch-%" PRIu32,
                   occurrence.ordinal, occurrence.epoch);
    return out;
}

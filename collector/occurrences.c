#include "collector/occurrences.h"

#include "base/hash_set.h"
#include "base/hash_table.h"
#include "event/row.h"

#include <inttypes.h>
#include <xxhash.h>

struct occurrences {
    /* A full epoch takes 48 MiB. A collision, about one epoch in four million, gives an event too
     * high an ordinal: it may then be stored again, but is never lost. */
    struct hash_set counts;
    size_t epoch_size;
    uint32_t epoch;
    GString *row;
};

struct occurrences *occurrences_new(size_t epoch_size)
{
    struct occurrences *occurrences = g_new(struct occurrences, 1);
    *occurrences = (struct occurrences){ .epoch_size = epoch_size, .row = g_string_new(NULL) };
    hash_set_init(&occurrences->counts, HASH_SET_COUNTING);
    return occurrences;
}

void occurrences_free(struct occurrences *occurrences)
{
    if (!occurrences)
        return;
    g_string_free(occurrences->row, TRUE);
    hash_set_clear(&occurrences->counts);
    g_free(occurrences);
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
    if (occurrences->counts.count == occurrences->epoch_size) {
        hash_set_remove_all(&occurrences->counts);
        occurrences->epoch++;
    }
    return (struct occurrence){ .epoch = occurrences->epoch,
                                .ordinal = hash_set_increment(&occurrences->counts, hash, taken) };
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

/* The current epoch's counts are saved as an append-only list, with an entry for each event: le64
 * hash | varint ordinal. */
#include "collector/follow/follow_ids.h"

struct file_ids {
    struct state_db *state;
    int64_t file;
    uint64_t seed;
    struct recent_ids *recent;
    struct occurrences *occurrences;
    uint32_t epoch;
    GString *unsaved;
    char id[OCCURRENCE_ID_SIZE];
};

static void put_entry(GString *out, uint64_t hash, uint32_t ordinal)
{
    put_le64(out, hash);
    put_varint(out, ordinal);
}

static bool take_entry(struct cursor *in, uint64_t *hash, uint32_t *ordinal)
{
    *hash = cursor_le64(in);
    *ordinal = (uint32_t)cursor_varint(in);
    return !in->failed && *ordinal > 0;
}

static void remember(struct recent_ids *recent, uint64_t hash, uint32_t ordinal)
{
    const size_t slot = recent->count++ % RECENT_IDS;
    recent->hashes[slot] = hash;
    recent->ordinals[slot] = ordinal;
}

static uint32_t highest_ordinal(const struct recent_ids *recent, uint64_t hash)
{
    uint32_t highest = 0;
    for (size_t i = 0; i < RECENT_IDS; i++) {
        if (recent->hashes[i] == hash)
            highest = MAX(highest, recent->ordinals[i]);
    }
    return highest;
}

void recent_ids_encode(const struct recent_ids *recent, GString *out)
{
    for (size_t i = recent->count - MIN(recent->count, RECENT_IDS); i < recent->count; i++)
        put_entry(out, recent->hashes[i % RECENT_IDS], recent->ordinals[i % RECENT_IDS]);
}

void recent_ids_decode(struct recent_ids *recent, struct bytes bytes)
{
    uint64_t hash = 0;
    uint32_t ordinal = 0;
    for (struct cursor in = cursor_over(bytes); take_entry(&in, &hash, &ordinal);)
        remember(recent, hash, ordinal);
}

struct file_ids *file_ids_open(struct state_db *state, int64_t file, uint64_t seed,
                               struct recent_ids *recent)
{
    struct file_ids *ids = g_new(struct file_ids, 1);
    *ids = (struct file_ids){
        .state = state,
        .file = file,
        .seed = seed,
        .recent = recent,
        .occurrences = occurrences_new(OCCURRENCES_EPOCH_SIZE),
        .unsaved = g_string_new(NULL),
    };
    state_run(state, "CREATE TABLE IF NOT EXISTS counts (file, epoch, entries)", "");
    g_autoptr(Rows) rows = state_query(
        state, "SELECT epoch, entries FROM counts WHERE file = ? ORDER BY rowid", "i", file);
    while (state_next(state, rows)) {
        ids->epoch = (uint32_t)rows_unsigned(rows, 0);
        occurrences_set_epoch(ids->occurrences, ids->epoch);
        uint64_t hash = 0;
        uint32_t ordinal = 0;
        for (struct cursor in = cursor_over(rows_bytes(rows, 1)); take_entry(&in, &hash, &ordinal);)
            occurrences_count_hash(ids->occurrences, hash, ordinal - 1);
    }
    return ids;
}

void file_ids_free(struct file_ids *ids)
{
    if (!ids)
        return;
    occurrences_free(ids->occurrences);
    g_string_free(ids->unsaved, TRUE);
    g_free(ids);
}

const char *file_ids_next(struct file_ids *ids, const struct event *event)
{
    const uint64_t hash = occurrences_hash(ids->occurrences, event, ids->seed);
    const uint32_t taken = ids->recent && ids->epoch == 0 ? highest_ordinal(ids->recent, hash) : 0;
    const struct occurrence occurrence = occurrences_count_hash(ids->occurrences, hash, taken);
    if (occurrence.epoch != ids->epoch) {
        file_ids_forget(ids);
        ids->epoch = occurrence.epoch;
    }
    if (ids->recent && ids->epoch == 0)
        remember(ids->recent, hash, occurrence.ordinal);
    put_entry(ids->unsaved, hash, occurrence.ordinal);
    return occurrence_id(occurrence, ids->id);
}

void file_ids_save(struct file_ids *ids)
{
    if (ids->unsaved->len > 0)
        state_run(ids->state, "INSERT INTO counts VALUES (?, ?, ?)", "iib", ids->file,
                  (int64_t)ids->epoch, bytes_of(ids->unsaved));
    g_string_truncate(ids->unsaved, 0);
}

void file_ids_forget(struct file_ids *ids)
{
    state_run(ids->state, "DELETE FROM counts WHERE file = ?", "i", ids->file);
    g_string_truncate(ids->unsaved, 0);
}

#include "store/dedup.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "base/text.h"
#include "base/unzeroed.h"
#include "store/batch_internal.h"

enum {
    CACHED_BLOCKS = 4096,
    /* Events arrive roughly in order, so a block not needed by this age is evicted from the
     * cache. */
    RECENT_BLOCKS = 8,
};

struct fingerprints {
    uint64_t block;
    bool needed;
    size_t count;
    uint64_t values[];
};

struct dedup {
    struct fingerprints *cache[CACHED_BLOCKS]; /* by block number, wrapping round */
    struct block *block;
    struct batch *rows; /* of the block that was read last */
};

/* A slot in the hash table of arriving events. An event that names its source duplicates only
 * events with that source, so its key covers both content and source. An event with a defaulted
 * source is keyed by its fingerprint alone, which those of several tokens may share. Every
 * fingerprint also gets a slot, with or without an event, so that checking a cached block takes one
 * probe per record. */
struct slot {
    uint64_t key;
    const struct batch *batch;
    struct entry *entry;
};

struct arrivals {
    struct slot *slots;
    size_t mask;
    GArray *times; /* sorted */
};

typedef struct arrivals Arrivals;

static void arrivals_clear(struct arrivals *arrivals)
{
    g_free(arrivals->slots);
    g_clear_pointer(&arrivals->times, g_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arrivals, arrivals_clear)

struct dedup *dedup_new(void)
{
    struct dedup *dedup = g_new0(struct dedup, 1);
    dedup->block = block_new();
    dedup->rows = batch_new();
    return dedup;
}

void dedup_free(struct dedup *dedup)
{
    if (!dedup)
        return;
    for (size_t i = 0; i < CACHED_BLOCKS; i++)
        g_free(dedup->cache[i]);
    block_free(dedup->block);
    batch_free(dedup->rows);
    g_free(dedup);
}

static struct fingerprints *cache_block(struct dedup *dedup, uint64_t number,
                                        const struct batch *rows)
{
    const size_t count = batch_count(rows);
    struct fingerprints *cached = g_malloc(sizeof *cached + count * sizeof cached->values[0]);
    *cached = (struct fingerprints){ .block = number, .count = count };
    for (size_t row = 0; row < count; row++)
        cached->values[row] = batch_entry(rows, row)->fingerprint;
    g_free(dedup->cache[number % CACHED_BLOCKS]);
    dedup->cache[number % CACHED_BLOCKS] = cached;
    return cached;
}

void dedup_remember(struct dedup *dedup, uint64_t number, const struct batch *tail)
{
    cache_block(dedup, number, tail);
    struct fingerprints **old = &dedup->cache[(number - RECENT_BLOCKS) % CACHED_BLOCKS];
    if (*old && !(*old)->needed)
        g_clear_pointer(old, g_free);
}

static const char *source_of(const struct batch *batch, const struct entry *entry)
{
    struct event envelope;
    batch_get_envelope(batch, entry, &envelope);
    return event_has(&envelope, FIELD_SOURCE) ? event_text(&envelope, FIELD_SOURCE) : "";
}

/* Two tokens that leave the source out are two sources. A file may be any token's. */
static bool may_be_one_sender(const struct slot *slot, const struct batch *batch,
                              const struct entry *entry)
{
    struct event left;
    struct event right;
    batch_get_envelope(slot->batch, slot->entry, &left);
    batch_get_envelope(batch, entry, &right);
    return !known_to_differ(event_text(&left, FIELD_SENDER), event_text(&right, FIELD_SENDER));
}

/* `source` is NULL for a defaulted one. */
static uint64_t key_of(const struct entry *entry, const char *source)
{
    return source ? (entry->fingerprint ^ secret_hash(source, strlen(source))) | 1
                  : entry->fingerprint;
}

static struct slot *first_slot(const struct arrivals *arrivals, uint64_t key)
{
    return &arrivals->slots[key >> 1 & arrivals->mask];
}

static struct slot *next_slot(const struct arrivals *arrivals, const struct slot *slot)
{
    return &arrivals->slots[(size_t)(slot + 1 - arrivals->slots) & arrivals->mask];
}

/* The slot with this key, or the free one where it would go. */
static struct slot *find_key(const struct arrivals *arrivals, uint64_t key)
{
    struct slot *slot = first_slot(arrivals, key);
    while (slot->key && slot->key != key)
        slot = next_slot(arrivals, slot);
    return slot;
}

static bool holds_duplicate(const struct slot *slot, const struct batch *batch,
                            const struct entry *entry, const char *source)
{
    if (!slot->entry ||
        !bytes_equal(batch_content(slot->batch, slot->entry), batch_content(batch, entry)))
        return false;
    if (slot->entry->source_defaulted)
        return source == NULL && may_be_one_sender(slot, batch, entry);
    return source && strcmp(source_of(slot->batch, slot->entry), source) == 0;
}

/* The slot, after `slot` if that is not NULL, of an arrival with this content and source, or the
 * free one where it would go. */
static struct slot *next_duplicate(const struct arrivals *arrivals, struct slot *slot,
                                   const struct batch *batch, const struct entry *entry,
                                   const char *source)
{
    const uint64_t key = key_of(entry, source);
    slot = slot ? next_slot(arrivals, slot) : first_slot(arrivals, key);
    while (slot->key && !(slot->key == key && holds_duplicate(slot, batch, entry, source)))
        slot = next_slot(arrivals, slot);
    return slot;
}

static void mark_each(const struct arrivals *arrivals, const struct batch *batch,
                      const struct entry *entry, const char *source)
{
    for (struct slot *slot = NULL;
         (slot = next_duplicate(arrivals, slot, batch, entry, source))->entry;)
        slot->entry->duplicate |= slot->entry != entry;
}

/* Marks the arriving events that duplicate this record. A stored record does not say whether its
 * source was defaulted, so a source that equals the default counts as defaulted. */
static void mark_duplicates_of(const struct arrivals *arrivals, const struct batch *batch,
                               size_t position)
{
    const struct entry *entry = batch_entry(batch, position);
    if (!entry->fingerprint || !find_key(arrivals, entry->fingerprint)->key)
        return;
    struct event record;
    batch_get(batch, position, &record);
    const char *source = source_of(batch, entry);
    const char *usual = default_source(event_text(&record, FIELD_SENDER), event_component(&record));
    mark_each(arrivals, batch, entry, source);
    if (g_strcmp0(source, usual) == 0)
        mark_each(arrivals, batch, entry, NULL);
}

static void add_arrival(struct arrivals *arrivals, const struct batch *batch, size_t position)
{
    struct entry *entry = batch_entry(batch, position);
    entry->duplicate = false;
    if (!entry->fingerprint)
        return;
    const char *source = entry->source_defaulted ? NULL : source_of(batch, entry);
    const bool content_is_new = !find_key(arrivals, entry->fingerprint)->key;
    struct slot *slot = next_duplicate(arrivals, NULL, batch, entry, source);
    if (slot->entry) {
        entry->duplicate = true;
        return;
    }
    *slot = (struct slot){ key_of(entry, source), batch, entry };
    find_key(arrivals, entry->fingerprint)->key = entry->fingerprint;
    g_array_append_val(arrivals->times, entry->time);
    if (!content_is_new)
        mark_duplicates_of(arrivals, batch, position);
}

static void arrivals_init(struct arrivals *arrivals, struct batch *const *batches, size_t count)
{
    size_t events = 0;
    for (size_t i = 0; i < count; i++)
        events += batch_count(batches[i]);
    /* Two keys an event at most, in a table that stays under two thirds full. */
    const size_t slots = (size_t)1 << g_bit_storage(3 * events + 1024);
    arrivals->slots = g_new0(struct slot, slots);
    arrivals->mask = slots - 1;
    arrivals->times = g_array_sized_new(false, false, sizeof(int64_t), (guint)events);
    for (size_t i = 0; i < count; i++)
        for (size_t position = 0; position < batch_count(batches[i]); position++)
            add_arrival(arrivals, batches[i], position);
    g_array_sort(arrivals->times, compare_int64);
}

static bool any_arrival_within(const struct arrivals *arrivals, const struct summary *summary)
{
    const GArray *times = arrivals->times;
    guint low = 0;
    for (guint high = times->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(times, int64_t, middle) < summary->earliest)
            low = middle + 1;
        else
            high = middle;
    }
    return low < times->len && g_array_index(times, int64_t, low) <= summary->latest;
}

/* The rows whose fingerprint is an arrival's. */
static struct row_list rows_among(const struct arrivals *arrivals,
                                  const struct fingerprints *cached, uint16_t rows[BLOCK_RECORDS])
{
    size_t count = 0;
    for (size_t row = 0; row < cached->count; row++)
        if (cached->values[row] && find_key(arrivals, cached->values[row])->key)
            rows[count++] = (uint16_t)row;
    return (struct row_list){ rows, count };
}

static void copy_row(struct dedup *dedup, size_t row)
{
    struct event record;
    block_get(dedup->block, row, ALL_FIELDS, &record);
    batch_add(dedup->rows, &record);
}

/* Copies the rows that may be originals. All commits wait for this, so once a block's fingerprints
 * are cached, no other row is decoded. */
static bool read_candidates(struct dedup *dedup, const struct arrivals *arrivals,
                            const struct view *view, struct txn *txn, uint64_t number,
                            GError **error)
{
    uint16_t rows[BLOCK_RECORDS] UNZEROED;
    struct fingerprints *cached = dedup->cache[number % CACHED_BLOCKS];
    const bool is_cached = cached && cached->block == number;
    const struct row_list wanted =
        is_cached ? rows_among(arrivals, cached, rows) : (struct row_list){ 0 };
    batch_reset(dedup->rows);
    if (is_cached)
        cached->needed = true;
    if (is_cached && wanted.count == 0)
        return true;
    if (!view_open_block(view, txn, number, dedup->block, error))
        return false;
    if (is_cached && cached->count == dedup->block->count) {
        if (!block_load_rows(dedup->block, ALL_FIELDS, wanted, error))
            return false;
        for (size_t i = 0; i < wanted.count; i++)
            copy_row(dedup, rows[i]);
        return true;
    }
    if (!block_load(dedup->block, ALL_FIELDS, error))
        return false;
    for (size_t row = 0; row < dedup->block->count; row++)
        copy_row(dedup, row);
    cache_block(dedup, number, dedup->rows)->needed = true;
    return true;
}

static void mark_duplicates_in(const struct arrivals *arrivals, const struct batch *rows)
{
    for (size_t row = 0; row < batch_count(rows); row++)
        mark_duplicates_of(arrivals, rows, row);
}

bool dedup_mark(struct dedup *dedup, const struct view *view, struct txn *txn,
                struct batch *const *batches, size_t count, GError **error)
{
    g_auto(Arrivals) arrivals = { 0 };
    arrivals_init(&arrivals, batches, count);
    mark_duplicates_in(&arrivals, view->tail);
    for (uint64_t number = 0; number < view->head.blocks; number++) {
        if (!any_arrival_within(&arrivals, view_summary(view, number)))
            continue;
        g_autoptr(GError) cause = NULL;
        if (read_candidates(dedup, &arrivals, view, txn, number, &cause)) {
            mark_duplicates_in(&arrivals, dedup->rows);
        } else if (!error_is(cause, ERROR_DAMAGED)) { /* which may let a duplicate in, but must not
                                                         block ingest */
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
    return true;
}

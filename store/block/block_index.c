/*     posting = 6 bits of hash that pick a bucket | 26 more bits | 6 bits: the block in its group
 *     run     = for each of 64 buckets: le32 start, le32 size, le64 checksum
 *               | each bucket's postings, sorted, as their low le32 */
#include "store/block/block_index.h"

#include "event/spelling.h"
#include "store/db/checksum.h"
#include "store/db/view.h"

#include <inttypes.h>

enum {
    BUCKETS = 64,
    BUCKET_ENTRY_BYTES = 16,
    POSTING_BYTES = 4,
    POSTING_BITS = 38,
    RADIX_BITS = 10,
};

static uint64_t block_key(uint64_t block)
{
    return 2 * block;
}

static uint64_t group_key(uint64_t block)
{
    return 2 * (block - block % GROUP_BLOCKS) + 1;
}

static uint64_t term_of(enum field_id id, const char *text, size_t size)
{
    return (checksum((struct bytes){ (const uint8_t *)text, size }, id) >> 32) * GROUP_BLOCKS;
}

static uint64_t folded_term_of(enum field_id id, struct value value, GString *scratch)
{
    const char *folded = spelling_fold(value.text, scratch);
    return term_of(id, folded, folded == value.text ? value.size : scratch->len);
}

static void sort_postings(GArray *postings)
{
    uint64_t *from = (uint64_t *)(void *)postings->data;
    g_autofree uint64_t *scratch = g_new0(uint64_t, postings->len);
    uint64_t *to = scratch;
    _Static_assert((POSTING_BITS + RADIX_BITS - 1) / RADIX_BITS % 2 == 0, "it ends where it began");
    for (unsigned shift = 0; shift < POSTING_BITS; shift += RADIX_BITS) {
        uint32_t next[(1 << RADIX_BITS) + 1] = { 0 };
        for (guint i = 0; i < postings->len; i++)
            next[(from[i] >> shift) % (1 << RADIX_BITS) + 1]++;
        for (size_t digit = 1; digit < G_N_ELEMENTS(next); digit++)
            next[digit] += next[digit - 1];
        for (guint i = 0; i < postings->len; i++)
            to[next[(from[i] >> shift) % (1 << RADIX_BITS)]++] = from[i];
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
}

static bool put_run(struct txn *txn, uint64_t key, GArray *postings, GError **error)
{
    sort_postings(postings);
    g_autoptr(GString) run = g_string_new(NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    guint next = 0;
    for (uint64_t bucket = 0; bucket < BUCKETS; bucket++) {
        const size_t start = body->len;
        while (next < postings->len && g_array_index(postings, uint64_t, next) >> 32 == bucket)
            put_le32(body, (uint32_t)g_array_index(postings, uint64_t, next++));
        const struct bytes bytes = { bytes_of(body).at + start, body->len - start };
        put_le32(run, (uint32_t)start);
        put_le32(run, (uint32_t)bytes.size);
        put_le64(run, checksum(bytes, key * BUCKETS + bucket));
    }
    put_bytes(run, body->str, body->len);
    return txn_put(txn, DB_TERMS, key, bytes_of(run), error);
}

static bool read_bucket(struct bytes run, uint64_t key, uint64_t bucket, struct bytes *postings,
                        GError **error)
{
    struct cursor body = cursor_over(run);
    struct cursor entry = cursor_over(cursor_bytes(&body, (size_t)BUCKETS * BUCKET_ENTRY_BYTES));
    cursor_bytes(&entry, bucket * BUCKET_ENTRY_BYTES);
    cursor_bytes(&body, cursor_le32(&entry));
    *postings = cursor_bytes(&body, cursor_le32(&entry));
    if (body.failed || checksum(*postings, key * BUCKETS + bucket) != cursor_le64(&entry))
        return fail(error, ERROR_DAMAGED, "the index of block %" PRIu64 " is damaged", key / 2);
    return true;
}

static uint32_t posting_at(struct bytes postings, size_t position)
{
    struct cursor in = cursor_over(postings);
    cursor_bytes(&in, position * POSTING_BYTES);
    return cursor_le32(&in);
}

static bool read_run(struct txn *txn, uint64_t key, GArray *postings, GError **error)
{
    struct bytes run;
    if (!txn_get(txn, DB_TERMS, key, &run, error))
        return false;
    for (uint64_t bucket = 0; bucket < BUCKETS; bucket++) {
        struct bytes bytes;
        if (!read_bucket(run, key, bucket, &bytes, error))
            return false;
        for (size_t i = 0; i < bytes.size / POSTING_BYTES; i++) {
            const uint64_t posting = bucket << 32 | posting_at(bytes, i);
            if (i > 0 && posting_at(bytes, i - 1) > (uint32_t)posting)
                return fail(error, ERROR_DAMAGED, "the index of block %" PRIu64 " is out of order",
                            key / 2);
            g_array_append_val(postings, posting);
        }
    }
    return true;
}

static bool take_run(struct txn *txn, uint64_t key, GArray *postings, GError **error)
{
    return read_run(txn, key, postings, error) && txn_delete(txn, DB_TERMS, key, error);
}

bool block_index_drop_group(struct txn *txn, uint64_t first, GError **error)
{
    for (uint64_t block = first; block < first + GROUP_BLOCKS; block++)
        if (!txn_delete(txn, DB_TERMS, block_key(block), error))
            return false;
    return txn_delete(txn, DB_TERMS, group_key(first), error);
}

void block_index_collect(GArray *postings, const struct head *head, uint64_t number,
                         const struct block *block)
{
    const bool is_format_1 = number < head->unfolded_blocks;
    g_autoptr(GString) scratch = g_string_new(NULL);
    FOR_EACH_FIELD(id, block->loaded & (is_format_1 ? FORMAT_1_INDEXED_FIELDS : INDEXED_FIELDS)) {
        const bool folds = !is_format_1 && FOLDED_FIELDS & FIELD_BIT(id);
        const struct column *column = block->columns[id];
        for (size_t code = 1; code <= column->last_code; code++) {
            const struct value value = column->values[code];
            const uint64_t term =
                folds ? folded_term_of(id, value, scratch) : term_of(id, value.text, value.size);
            const uint64_t posting = term + number % GROUP_BLOCKS;
            g_array_append_val(postings, posting);
        }
    }
}

bool block_index_add(struct txn *txn, const struct head *head, uint64_t number,
                     const struct block *block, GError **error)
{
    g_autoptr(GArray) postings = g_array_new(false, false, sizeof(uint64_t));
    block_index_collect(postings, head, number, block);
    if ((number + 1) % GROUP_BLOCKS != 0)
        return put_run(txn, block_key(number), postings, error);

    for (uint64_t earlier = number + 1 - GROUP_BLOCKS; earlier < number; earlier++)
        if (!take_run(txn, block_key(earlier), postings, error))
            return false;
    return put_run(txn, group_key(number), postings, error);
}

/* The first position from `low` on whose posting is not below the term. It is an exponential
 * search, so that it suits both a few terms and more terms than postings. */
static size_t seek_posting(struct bytes postings, size_t low, uint32_t term)
{
    const size_t count = postings.size / POSTING_BYTES;
    size_t high = low;
    for (size_t step = 1; high < count && posting_at(postings, high) < term; step *= 2) {
        low = high + 1;
        high = MIN(high + step, count);
    }
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (posting_at(postings, middle) < term)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sets bit n of `blocks` if one of the sorted terms has a posting for block n of the group. It
 * stops once it has all the `possible` ones. */
static bool search_run(struct bytes run, uint64_t key, const GArray *terms, uint64_t possible,
                       uint64_t *blocks, GError **error)
{
    struct bytes postings = { 0 };
    uint64_t open_bucket = BUCKETS;
    size_t position = 0;
    for (guint i = 0; i < terms->len && possible & ~*blocks; i++) {
        const uint64_t term = g_array_index(terms, uint64_t, i);
        if (term >> 32 != open_bucket) {
            open_bucket = term >> 32;
            position = 0;
            if (!read_bucket(run, key, open_bucket, &postings, error))
                return false;
        }
        for (position = seek_posting(postings, position, (uint32_t)term);
             position < postings.size / POSTING_BYTES; position++) {
            const uint32_t block = posting_at(postings, position) - (uint32_t)term;
            if (block >= GROUP_BLOCKS)
                break;
            *blocks |= UINT64_C(1) << block;
        }
    }
    return true;
}

/* A writer may have merged the group since the caller counted the blocks, so look for that first.
 */
static bool search_group(struct txn *txn, uint64_t first, uint64_t end, const GArray *terms,
                         uint64_t *blocks, GError **error)
{
    struct bytes run;
    if (!txn_find(txn, DB_TERMS, group_key(first), &run, error))
        return false;
    if (run.at)
        return search_run(run, group_key(first), terms, UINT64_MAX, blocks, error);
    for (uint64_t block = first; block < end; block++)
        if (!txn_get(txn, DB_TERMS, block_key(block), &run, error) ||
            !search_run(run, block_key(block), terms, UINT64_C(1) << (block - first), blocks,
                        error))
            return false;
    return true;
}

/* The postings that search_group() would look in, sorted. */
static bool read_group(struct txn *txn, uint64_t first, uint64_t end, GArray *postings,
                       GError **error)
{
    struct bytes run;
    if (!txn_find(txn, DB_TERMS, group_key(first), &run, error))
        return false;
    if (run.at)
        return read_run(txn, group_key(first), postings, error);
    for (uint64_t block = first; block < end; block++)
        if (!read_run(txn, block_key(block), postings, error))
            return false;
    sort_postings(postings);
    return true;
}

bool block_index_compare(struct txn *txn, uint64_t first, uint64_t end, GArray *expected,
                         struct block_index_difference *difference, GError **error)
{
    g_autoptr(GArray) stored = g_array_new(false, false, sizeof(uint64_t));
    if (!read_group(txn, first, end, stored, error))
        return false;
    sort_postings(expected);
    *difference = (struct block_index_difference){ 0 };
    for (guint i = 0, j = 0; i < expected->len || j < stored->len;) {
        const uint64_t wanted =
            i < expected->len ? g_array_index(expected, uint64_t, i) : UINT64_MAX;
        const uint64_t found = j < stored->len ? g_array_index(stored, uint64_t, j) : UINT64_MAX;
        if (wanted < found)
            difference->missing |= UINT64_C(1) << wanted % GROUP_BLOCKS;
        if (found < wanted)
            difference->extra |= UINT64_C(1) << found % GROUP_BLOCKS;
        i += wanted <= found;
        j += found <= wanted;
    }
    return true;
}

/* `exact` asks for the term of each text as it is, and `folded` for that of its folded form. */
static void add_terms(GArray *terms, enum field_id id, GHashTable *texts, bool exact, bool folded)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, texts);
    for (gpointer text = NULL; g_hash_table_iter_next(&entries, &text, NULL);) {
        const struct value value = { .text = text, .size = strlen(text) };
        if (exact)
            g_array_append_vals(terms, &(uint64_t){ term_of(id, value.text, value.size) }, 1);
        if (folded)
            g_array_append_vals(terms, &(uint64_t){ folded_term_of(id, value, scratch) }, 1);
    }
}

static GArray *sorted_terms(const struct clause *clause, const struct head *head)
{
    GArray *terms = g_array_new(false, false, sizeof(uint64_t));
    FOR_EACH_FIELD(id, clause->fields & INDEXED_FIELDS) {
        const bool folds = (FOLDED_FIELDS & FIELD_BIT(id)) != 0;
        add_terms(terms, id, clause->texts[id], !folds || head->unfolded_blocks > 0, folds);
    }
    sort_postings(terms);
    return terms;
}

bool block_index_find(struct txn *txn, const struct clause *clause, uint64_t blocks, bool *found,
                      GError **error)
{
    if (!(clause->fields & INDEXED_FIELDS))
        return true;
    /* The caller's head may be older than the index. */
    struct head head;
    if (!head_read(txn, &head, error))
        return false;
    if (clause->spelled_fields || clause->fields & INDEXED_FIELDS & ~FORMAT_1_INDEXED_FIELDS)
        memset(found, true, MIN(head.unfolded_blocks, blocks));

    g_autoptr(GArray) terms = sorted_terms(clause, &head);
    for (uint64_t first = 0; first < blocks; first += GROUP_BLOCKS) {
        const uint64_t end = MIN(first + GROUP_BLOCKS, blocks);
        uint64_t hits = 0;
        if (!search_group(txn, first, end, terms, &hits, error))
            return false;
        for (uint64_t block = first; block < end; block++)
            found[block] |= (hits >> (block - first) & 1) != 0;
    }
    return true;
}

/*     block  = le64 checksum of header | varint size | header | each column, lowest field first
 *     header = le32 format | frontier | chain at the end | salt key | varint count | blob
 * tombstones | field set | for each column: varint size, le64 checksum */
#include "store/block/block.h"

#include "base/unzeroed.h"
#include "event/row.h"
#include "store/db/checksum.h"

#include <inttypes.h>

enum {
    BLOCK_FORMAT = 1
};

_Static_assert(KIND_COUNT <= 64, "a summary has a bit for each kind");

struct block *block_new(void)
{
    struct block *block = g_new0(struct block, 1);
    block->codec = column_codec_new();
    block->tombstones = g_string_new(NULL);
    return block;
}

void block_free(struct block *block)
{
    if (!block)
        return;
    FOR_EACH_FIELD(id, ALL_FIELDS)
        column_free(block->columns[id]);
    column_codec_free(block->codec);
    g_string_free(block->tombstones, true);
    g_free(block);
}

static struct column *column_for(struct block *block, enum field_id id)
{
    if (!block->columns[id])
        block->columns[id] = column_new();
    return block->columns[id];
}

static void add_row(struct block *block, size_t row, const struct event *record)
{
    FOR_EACH_FIELD(id, record->present & ~block->stored) {
        struct column *column = column_for(block, id);
        memset(column->codes, 0, sizeof column->codes);
        column->last_code = 0;
    }
    block->stored |= record->present;
    FOR_EACH_FIELD(id, record->present) {
        struct column *column = block->columns[id];
        column->codes[row] = ++column->last_code;
        column->values[column->last_code] = record->values[id];
    }
}

static void fill(struct block *block, const struct batch *tail)
{
    block->count = (uint32_t)batch_count(tail);
    block->stored = 0;
    for (size_t row = 0; row < block->count; row++) {
        struct event record UNZEROED;
        batch_get(tail, row, &record);
        block->missing[row] = record.present == 0;
        add_row(block, row, &record);
    }
    block->loaded = block->stored;
}

void block_encode(struct block *block, const struct head *head, const struct batch *tail,
                  GString *out)
{
    block->start = head->sealed;
    block->end_chain = head->end.chain;
    block->salt_key = head->tail_salt_key;
    g_string_truncate(block->tombstones, 0);
    block_write(block, tail, out);
}

void block_write(struct block *block, const struct batch *rows, GString *out)
{
    fill(block, rows);
    g_autoptr(GString) header = g_string_new(NULL);
    put_le32(header, BLOCK_FORMAT);
    frontier_encode(header, &block->start);
    put_bytes(header, block->end_chain.bytes, HASH_SIZE);
    put_bytes(header, block->salt_key.bytes, sizeof block->salt_key.bytes);
    put_varint(header, block->count);
    put_blob(header, block->tombstones->str, block->tombstones->len);
    put_field_set(header, block->stored);

    g_autoptr(GString) columns = g_string_sized_new(batch_bytes(rows) / 4);
    FOR_EACH_FIELD(id, block->stored) {
        const size_t start = columns->len;
        column_encode(block->codec, id, block->columns[id], block->count, columns);
        const struct bytes column = { bytes_of(columns).at + start, columns->len - start };
        put_varint(header, column.size);
        put_le64(header, checksum(column, id));
    }
    put_le64(out, checksum(bytes_of(header), block->start.tree.size));
    put_varint(out, header->len);
    put_bytes(out, header->str, header->len);
    put_bytes(out, columns->str, columns->len);
}

struct summary block_summarise(const struct block *block)
{
    struct summary summary = {
        .first = block->start.tree.size,
        .count = block->count,
        .earliest = INT64_MAX,
        .latest = INT64_MIN,
    };
    for (size_t row = 0; row < block->count; row++) {
        summary.removed += block->missing[row];
        if (block->missing[row])
            continue;
        struct event record UNZEROED;
        block_get(block, row, SUMMARISED_FIELDS, &record);
        summary.earliest = MIN(summary.earliest, event_time(&record));
        summary.latest = MAX(summary.latest, event_time(&record));
        summary.kinds |= UINT64_C(1) << event_kind(&record);
        if (!event_has(&record, FIELD_PRINCIPAL))
            summary.kinds_without_principal |= UINT64_C(1) << event_kind(&record);
    }
    return summary;
}

static bool fail_damaged(uint64_t first, uint32_t count, const char *part, GError **error)
{
    return fail(error, ERROR_DAMAGED,
                "the block of records %" PRIu64 " to %" PRIu64 " is damaged in its %s", first,
                first + count - 1, part);
}

static bool decode_tombstones(struct block *block, struct bytes bytes)
{
    put_bytes(g_string_truncate(block->tombstones, 0), bytes.at, bytes.size);
    memset(block->missing, false, sizeof block->missing);
    const uint64_t first = block->start.tree.size;
    uint64_t free_from = first;
    for (struct cursor in = cursor_over(bytes); in.left > 0;) {
        struct tombstone tombstone;
        tombstone_decode(&in, &tombstone);
        if (in.failed || tombstone.first < free_from ||
            tombstone.first + tombstone.count - first > block->count)
            return false;
        memset(&block->missing[tombstone.first - first], true, tombstone.count);
        free_from = tombstone.first + tombstone.count;
    }
    return true;
}

static bool decode_header(struct block *block, struct bytes bytes, struct cursor *columns)
{
    struct cursor in = cursor_over(bytes);
    const uint32_t format = cursor_le32(&in);
    frontier_decode(&in, &block->start);
    cursor_copy(&in, block->end_chain.bytes, HASH_SIZE);
    cursor_copy(&in, block->salt_key.bytes, sizeof block->salt_key.bytes);
    block->count = (uint32_t)cursor_varint(&in);
    if (block->count > BLOCK_RECORDS || !decode_tombstones(block, cursor_blob(&in)))
        return false;
    block->stored = cursor_field_set(&in);
    FOR_EACH_FIELD(id, block->stored) {
        block->encoded[id].bytes = cursor_bytes(columns, cursor_varint(&in));
        block->encoded[id].checksum = cursor_le64(&in);
    }
    return format == BLOCK_FORMAT && cursor_finished(&in) && cursor_finished(columns);
}

bool block_open(struct block *block, const struct summary *summary, struct bytes bytes,
                GError **error)
{
    block->loaded = 0;
    struct cursor in = cursor_over(bytes);
    const uint64_t expected = cursor_le64(&in);
    const struct bytes header = cursor_bytes(&in, cursor_varint(&in));
    if (checksum(header, summary->first) != expected || !decode_header(block, header, &in) ||
        block->start.tree.size != summary->first ||
        (summary->count != BLOCK_COUNT_UNKNOWN && block->count != summary->count))
        return fail_damaged(summary->first, summary->count, "header", error);
    return true;
}

bool block_load_rows(struct block *block, field_set wanted, struct row_list rows, GError **error)
{
    FOR_EACH_FIELD(id, wanted & block->stored & ~block->loaded) {
        const struct bytes bytes = block->encoded[id].bytes;
        if (checksum(bytes, id) != block->encoded[id].checksum ||
            !column_decode_rows(block->codec, id, bytes, block->count, rows,
                                column_for(block, id))) {
            g_autofree char *part = g_strdup_printf("\"%s\" column", fields[id].name);
            return fail_damaged(block->start.tree.size, block->count, part, error);
        }
        block->loaded |= FIELD_BIT(id);
    }
    return true;
}

bool block_load(struct block *block, field_set wanted, GError **error)
{
    return block_load_rows(block, wanted, (struct row_list){ .count = SIZE_MAX }, error);
}

void block_get(const struct block *block, size_t row, field_set wanted, struct event *record)
{
    /* Without a branch, since which fields the next record has is hard to predict. */
    field_set present = 0;
    FOR_EACH_FIELD(id, wanted & block->loaded) {
        const struct column *column = block->columns[id];
        const uint16_t code = column->codes[row];
        record->values[id] = column->values[code];
        present |= (field_set)(code != 0) << id;
    }
    record->present = present;
    event_set_number(record, FIELD_INDEX, (int64_t)(block->start.tree.size + row));
}

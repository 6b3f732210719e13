/* A block that has been tampered with, and given matching checksums, is refused or read safely. The
 * input's first byte picks the part; the rest is written over that part of a valid block, or
 * replaces it. */
#include "event/row.h"
#include "store/batch_internal.h"
#include "store/block/block.h"
#include "store/db/checksum.h"
#include "tests/fuzz/fuzz.h"

enum part {
    PART_HEADER,
    PART_TOMBSTONES,
    PART_COLUMN,
    PART_ROWS,
    PART_COUNT,
};

enum {
    ROWS = 8
};

static void add_samples(struct batch *rows)
{
    static const char *const tasks[] = { "nightly", "0123456789abcdef0123456789abcdef" };
    for (int64_t row = 0; row < ROWS; row++) {
        struct event record;
        event_init(&record);
        event_set_number(&record, FIELD_TIME, row * G_USEC_PER_SEC);
        event_set_number(&record, FIELD_KIND, KIND_ACTION);
        event_set_number(&record, FIELD_COMPONENT, COMPONENT_HARNESS);
        event_set_text(&record, FIELD_TASK, tasks[row % 2]);
        batch_add(rows, &record);
    }
}

/* Reads every byte of every value. */
static void read_rows(const struct block *block)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t row = 0; row < block->count; row++) {
        struct event record;
        block_get(block, row, ALL_FIELDS, &record);
        row_encode(g_string_truncate(out, 0), &record, ALL_FIELDS);
    }
}

static void read_block(struct block *block, struct bytes bytes)
{
    const struct summary any = { .count = BLOCK_COUNT_UNKNOWN };
    if (block_open(block, &any, bytes, NULL) && block_load(block, ALL_FIELDS, NULL))
        read_rows(block);
}

static void change_header(GString *encoded, struct bytes changes)
{
    struct cursor in = cursor_over(bytes_of(encoded));
    cursor_le64(&in);
    const struct bytes header = cursor_bytes(&in, cursor_varint(&in));
    uint8_t *writable = (uint8_t *)encoded->str + (header.at - bytes_of(encoded).at);
    for (size_t i = 0; i < MIN(changes.size, header.size); i++)
        writable[i] ^= changes.at[i];
    const uint64_t sum = GUINT64_TO_LE(checksum(header, 0));
    memcpy(encoded->str, &sum, sizeof sum);
}

static void read_column(struct block *block, struct cursor *input)
{
    const enum field_id id = (enum field_id)(cursor_u8(input) % FIELD_COUNT);
    block->count = cursor_u8(input) + 1U;
    block->stored = FIELD_BIT(id);
    block->loaded = 0;
    block->encoded[id].bytes = cursor_bytes(input, input->left);
    block->encoded[id].checksum = checksum(block->encoded[id].bytes, id);
    if (block_load(block, ALL_FIELDS, NULL))
        read_rows(block);

    const uint16_t row = (uint16_t)(block->encoded[id].checksum % block->count);
    block->loaded = 0;
    if (block_load_rows(block, ALL_FIELDS, (struct row_list){ &row, 1 }, NULL)) {
        struct event record;
        g_autoptr(GString) out = g_string_new(NULL);
        block_get(block, row, ALL_FIELDS, &record);
        row_encode(out, &record, ALL_FIELDS);
    }
}

static void read_tail(struct batch *rows, struct bytes bytes)
{
    if (!batch_load(rows, bytes))
        return;
    for (size_t row = 0; row < batch_count(rows); row++) {
        struct event record;
        batch_get(rows, row, &record);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 4)
        return 0;
    const enum part part = (enum part)(data[0] % PART_COUNT);
    const struct bytes rest = { data + 1, size - 1 };
    g_autoptr(Block) block = block_new();
    g_autoptr(Batch) rows = batch_new();
    if (part == PART_ROWS) {
        read_tail(rows, rest);
    } else if (part == PART_COLUMN) {
        struct cursor input = cursor_over(rest);
        read_column(block, &input);
    } else {
        g_autoptr(GString) encoded = g_string_new(NULL);
        add_samples(rows);
        if (part == PART_TOMBSTONES)
            put_bytes(block->tombstones, rest.at, rest.size);
        block_write(block, rows, encoded);
        if (part == PART_HEADER)
            change_header(encoded, rest);
        read_block(block, bytes_of(encoded));
    }
    return 0;
}

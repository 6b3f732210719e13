/* Writes a bundle. The log is cut into windows of a block's size. A window with a picked record is
 * hashed, once. The hashes for the other windows come from the stored frontiers. */
#include "store/proof/bundle.h"

#include "store/block/block.h"

enum {
    WINDOW = BLOCK_RECORDS
};

struct picks {
    uint8_t *bits;
    bool *windows;
    uint64_t first, end;
    struct record_range range;
};

struct picks *picks_new(uint64_t size)
{
    struct picks *picks = g_new(struct picks, 1);
    *picks = (struct picks){ .bits = g_malloc0(size / 8 + 1),
                             .windows = g_new0(bool, size / WINDOW + 1),
                             .first = size };
    /* Hash the last window once, or each of its small subtrees would hash it again. */
    picks->windows[size / WINDOW] = true;
    return picks;
}

void picks_free(struct picks *picks)
{
    g_free(picks->bits);
    g_free(picks->windows);
    g_free(picks);
}

void picks_add(struct picks *picks, uint64_t index)
{
    picks->bits[index / 8] |= (uint8_t)(1U << index % 8);
    picks->windows[index / WINDOW] = true;
    picks->first = MIN(picks->first, index);
    picks->end = MAX(picks->end, index + 1);
}

bool picks_are_empty(const struct picks *picks)
{
    return picks->end == 0;
}

enum visit pick_record(struct event *record, void *picks, GError **error G_GNUC_UNUSED)
{
    picks_add(picks, event_index(record));
    return VISIT_NEXT;
}

static enum visit pick_removal(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct picks *picks = context;
    g_autoptr(GArray) ranges = record_ranges_new();
    if (!record_ranges_read(record, ranges))
        return VISIT_NEXT;
    for (guint i = 0; i < ranges->len; i++) {
        const struct record_range range = g_array_index(ranges, struct record_range, i);
        if (record_range_has(picks->range, range.first) ||
            record_range_has(range, picks->range.first))
            picks_add(picks, event_index(record));
    }
    return VISIT_NEXT;
}

bool picks_make_unbroken(struct picks *picks, struct snapshot *snapshot, GError **error)
{
    picks->range = (struct record_range){ picks->first, picks->end - picks->first };
    for (uint64_t index = picks->first; index < picks->end; index++)
        picks_add(picks, index);
    g_auto(Selection) removals;
    selection_init(&removals);
    struct clause *kinds = selection_add_clause(&removals);
    clause_add_choice(kinds, FIELD_KIND, KIND_LOG_ERASE);
    clause_add_choice(kinds, FIELD_KIND, KIND_LOG_PRUNE);
    return snapshot_scan(snapshot, &removals, pick_removal, picks, error);
}

struct bundle_writer {
    const struct picks *picks;
    void (*print)(const void *bytes, size_t size, void *context);
    void *context;
    GString *text;
    struct tombstone hidden; /* the records left out since the last line */
    uint64_t end;            /* of the walk */
};

static uint64_t position(const struct bundle_writer *writer)
{
    return writer->hidden.first + writer->hidden.count;
}

static void print_text(struct bundle_writer *writer)
{
    put_u8(writer->text, '\n');
    writer->print(writer->text->str, writer->text->len, writer->context);
    g_string_truncate(writer->text, 0);
}

static void print_nodes(struct bundle_writer *writer, const struct tombstone *tombstone,
                        enum line_type type)
{
    uint64_t at = tombstone->first;
    for (size_t i = 0; i < tombstone->node_count; i++) {
        const unsigned level = tile_level(at, tombstone->first + tombstone->count);
        proof_line_append(writer->text,
                          &(struct proof_line){ type, at, level, tombstone->nodes[i] });
        print_text(writer);
        at += UINT64_C(1) << level;
    }
}

/* Prints the hashes of the records left out so far, and skips `count` records that the caller
 * prints. */
static void flush_hidden(struct bundle_writer *writer, uint64_t count)
{
    print_nodes(writer, &writer->hidden, LINE_SUBTREE);
    writer->hidden.first = position(writer) + count;
    writer->hidden.count = writer->hidden.node_count = 0;
}

static enum visit write_record(struct event *record, const struct record_hashes *hashes,
                               void *context, GError **error G_GNUC_UNUSED)
{
    struct bundle_writer *writer = context;
    const uint64_t index = event_index(record);
    if (!(writer->picks->bits[index / 8] & 1U << index % 8)) {
        tombstone_extend(&writer->hidden, &hashes->leaf, 0);
        return VISIT_NEXT;
    }
    flush_hidden(writer, 1);
    put_bytes(writer->text, hashes->canonical->str, hashes->canonical->len);
    print_text(writer);
    return VISIT_NEXT;
}

static enum visit write_tombstone(const struct tombstone *tombstone, void *context,
                                  GError **error G_GNUC_UNUSED)
{
    struct bundle_writer *writer = context;
    if (record_range_has(writer->picks->range, tombstone->first)) {
        flush_hidden(writer, tombstone->count);
        print_nodes(writer, tombstone,
                    tombstone->type == TOMBSTONE_ERASED ? LINE_ERASED : LINE_PRUNED);
        return VISIT_NEXT;
    }
    /* A pruned run may extend into windows that hide_unpicked_windows() handles. */
    uint64_t at = tombstone->first;
    for (size_t i = 0; i < tombstone->node_count && at < writer->end; i++) {
        const unsigned level = tile_level(at, tombstone->first + tombstone->count);
        if (at == position(writer))
            tombstone_extend(&writer->hidden, &tombstone->nodes[i], level);
        at += UINT64_C(1) << level;
    }
    return VISIT_NEXT;
}

static bool hide_unpicked_windows(struct bundle_writer *writer, struct snapshot *snapshot,
                                  GError **error)
{
    while (position(writer) < writer->end) {
        const unsigned level = tile_level(position(writer), writer->end);
        struct hash root;
        if (!snapshot_subtree_root(position(writer), level, &root, snapshot, error))
            return false;
        tombstone_extend(&writer->hidden, &root, level);
    }
    return true;
}

bool bundle_write(struct snapshot *snapshot, const struct picks *picks,
                  void (*print)(const void *bytes, size_t size, void *context), void *context,
                  GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct bundle_writer writer = {
        .picks = picks, .print = print, .context = context, .text = text
    };
    bundle_header_append(text, snapshot_checkpoint(snapshot), picks->range);
    print_text(&writer);

    const uint64_t size = snapshot_size(snapshot);
    while (writer.end < size) {
        const uint64_t first = writer.end;
        const bool is_picked = picks->windows[first / WINDOW];
        while (writer.end < size && picks->windows[writer.end / WINDOW] == is_picked)
            writer.end = MIN(writer.end + WINDOW, size);
        if (is_picked ? !snapshot_walk(snapshot, first, writer.end, write_record, write_tombstone,
                                       &writer, error)
                      : !hide_unpicked_windows(&writer, snapshot, error))
            return false;
    }
    flush_hidden(&writer, 0);
    return true;
}

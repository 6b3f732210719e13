/* The log is cut into windows of a block's size. Those with a pick are hashed, once, and the stored
 * frontiers bridge the others. */
#include "store/proof/bundle.h"

#include "store/block/block.h"

enum {
    WINDOW = BLOCK_RECORDS
};

struct picks {
    uint8_t *bits;
    bool *windows;
    uint64_t first, end;
    struct span range;
};

struct picks *picks_new(uint64_t size)
{
    struct picks *picks = g_new(struct picks, 1);
    *picks = (struct picks){ .bits = g_malloc0(size / 8 + 1),
                             .windows = g_new0(bool, size / WINDOW + 1),
                             .first = size };
    /* Each small subtree of the last window would hash it again. */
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
    g_autoptr(GArray) spans = spans_new();
    if (!spans_read(record, spans))
        return VISIT_NEXT;
    for (guint i = 0; i < spans->len; i++) {
        const struct span span = g_array_index(spans, struct span, i);
        if (span_has(picks->range, span.first) || span_has(span, picks->range.first))
            picks_add(picks, event_index(record));
    }
    return VISIT_NEXT;
}

bool picks_make_unbroken(struct picks *picks, struct snapshot *snapshot, GError **error)
{
    picks->range = (struct span){ picks->first, picks->end - picks->first };
    for (uint64_t index = picks->first; index < picks->end; index++)
        picks_add(picks, index);
    g_auto(Selection) removals;
    selection_init(&removals);
    struct clause *kinds = selection_add_clause(&removals);
    clause_add_choice(kinds, FIELD_KIND, KIND_LOG_ERASE);
    clause_add_choice(kinds, FIELD_KIND, KIND_LOG_PRUNE);
    return snapshot_scan(snapshot, &removals, pick_removal, picks, error);
}

struct packer {
    const struct picks *picks;
    void (*print)(const void *bytes, size_t size);
    GString *text;
    struct tombstone hidden; /* all since the last line; it ends where the packer stands */
    uint64_t end;            /* of the walk */
};

static uint64_t position(const struct packer *packer)
{
    return packer->hidden.first + packer->hidden.count;
}

static void print_text(struct packer *packer)
{
    put_u8(packer->text, '\n');
    packer->print(packer->text->str, packer->text->len);
    g_string_truncate(packer->text, 0);
}

static void print_nodes(struct packer *packer, const struct tombstone *tombstone,
                        enum line_type type)
{
    uint64_t at = tombstone->first;
    for (size_t i = 0; i < tombstone->node_count; i++) {
        const unsigned level = tile_level(at, tombstone->first + tombstone->count);
        proof_line_append(packer->text,
                          &(struct proof_line){ type, at, level, tombstone->nodes[i] });
        print_text(packer);
        at += UINT64_C(1) << level;
    }
}

/* Prints what is hidden so far, and steps over `count` records that the caller shows. */
static void make_way(struct packer *packer, uint64_t count)
{
    print_nodes(packer, &packer->hidden, LINE_SUBTREE);
    packer->hidden.first = position(packer) + count;
    packer->hidden.count = packer->hidden.node_count = 0;
}

static enum visit pack_record(struct event *record, const struct record_hashes *hashes,
                              void *context, GError **error G_GNUC_UNUSED)
{
    struct packer *packer = context;
    const uint64_t index = event_index(record);
    if (!(packer->picks->bits[index / 8] & 1U << index % 8)) {
        tombstone_extend(&packer->hidden, &hashes->leaf, 0);
        return VISIT_NEXT;
    }
    make_way(packer, 1);
    put_bytes(packer->text, hashes->canonical->str, hashes->canonical->len);
    print_text(packer);
    return VISIT_NEXT;
}

static enum visit pack_tombstone(const struct tombstone *tombstone, void *context,
                                 GError **error G_GNUC_UNUSED)
{
    struct packer *packer = context;
    if (span_has(packer->picks->range, tombstone->first)) {
        make_way(packer, tombstone->count);
        print_nodes(packer, tombstone,
                    tombstone->type == TOMBSTONE_ERASED ? LINE_ERASED : LINE_PRUNED);
        return VISIT_NEXT;
    }
    /* The run may reach into windows that are bridged. */
    uint64_t at = tombstone->first;
    for (size_t i = 0; i < tombstone->node_count && at < packer->end; i++) {
        const unsigned level = tile_level(at, tombstone->first + tombstone->count);
        if (at == position(packer))
            tombstone_extend(&packer->hidden, &tombstone->nodes[i], level);
        at += UINT64_C(1) << level;
    }
    return VISIT_NEXT;
}

static bool bridge(struct packer *packer, struct snapshot *snapshot, GError **error)
{
    while (position(packer) < packer->end) {
        const unsigned level = tile_level(position(packer), packer->end);
        struct hash root;
        if (!snapshot_subtree_root(position(packer), level, &root, snapshot, error))
            return false;
        tombstone_extend(&packer->hidden, &root, level);
    }
    return true;
}

bool bundle_write(struct snapshot *snapshot, const struct picks *picks,
                  void (*print)(const void *bytes, size_t size), GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct packer packer = { .picks = picks, .print = print, .text = text };
    bundle_header_append(text, snapshot_checkpoint(snapshot), picks->range);
    print_text(&packer);

    const uint64_t size = snapshot_size(snapshot);
    while (packer.end < size) {
        const uint64_t first = packer.end;
        const bool is_picked = picks->windows[first / WINDOW];
        while (packer.end < size && picks->windows[packer.end / WINDOW] == is_picked)
            packer.end = MIN(packer.end + WINDOW, size);
        if (is_picked ? !snapshot_walk(snapshot, first, packer.end, pack_record, pack_tombstone,
                                       &packer, error)
                      : !bridge(&packer, snapshot, error))
            return false;
    }
    make_way(&packer, 0);
    return true;
}

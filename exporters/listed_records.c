#include "exporters/listed_records.h"

#include "base/order.h"

enum {
    HASH_GAP = 4096 /* records nearer than this may share a block, so they share a scan */
};

struct search {
    const struct listed_records *listed;
    outgoing_visitor *visit;
    void *context;
    guint passed; /* how many of the indexes */
};

static int by_index(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t index_at(const struct search *search, guint position)
{
    return g_array_index(search->listed->indexes, uint64_t, position);
}

static enum visit visit_if_listed(struct event *record, const struct record_hashes *hashes,
                                  void *context, GError **error)
{
    struct search *search = context;
    while (index_at(search, search->passed) < event_index(record))
        search->passed++;
    if (index_at(search, search->passed) != event_index(record))
        return VISIT_NEXT;
    struct event attributed;
    struct outgoing outgoing = { .stored = record,
                                 .hashes = hashes,
                                 .revision = search->listed->revision };
    return outgoing_attribute(&outgoing, search->listed->history, &attributed, error) &&
                   search->visit(&outgoing, search->context, error)
               ? VISIT_NEXT
               : VISIT_FAIL;
}

bool listed_records_visit(const struct listed_records *listed, outgoing_visitor *visit,
                          void *context, GError **error)
{
    struct search search = { listed, visit, context, 0 };
    g_array_sort(listed->indexes, by_index);
    g_auto(Selection) selection;
    selection_init(&selection);
    for (guint first = 0, end = 1; first < listed->indexes->len; first = end++) {
        while (end < listed->indexes->len &&
               index_at(&search, end) - index_at(&search, end - 1) < HASH_GAP)
            end++;
        selection.first = index_at(&search, first);
        selection.end = index_at(&search, end - 1) + 1;
        search.passed = first;
        if (!snapshot_scan_hashed(listed->snapshot, &selection, visit_if_listed, &search, error))
            return false;
    }
    return true;
}

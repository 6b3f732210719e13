#include "store/proof/verify_tombstones.h"

#include "base/order.h"
#include "store/removal/index_ranges.h"

void ledger_init(struct tombstone_ledger *ledger)
{
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++) {
        ledger->found[type] = spans_new();
        ledger->listed[type] = spans_new();
    }
}

void ledger_clear(struct tombstone_ledger *ledger)
{
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++) {
        g_array_unref(ledger->found[type]);
        g_array_unref(ledger->listed[type]);
    }
}

static struct span *span_at(const GArray *spans, guint position)
{
    return &g_array_index(spans, struct span, position);
}

static uint64_t end_of(const struct span *span)
{
    return span->first + span->count;
}

void ledger_add_tombstone(struct tombstone_ledger *ledger, const struct tombstone *tombstone)
{
    GArray *found = ledger->found[tombstone->type];
    spans_add(found, tombstone->first);
    span_at(found, found->len - 1)->count += tombstone->count - 1;
}

void ledger_add_record(struct tombstone_ledger *ledger, const struct event *record)
{
    const enum kind kind = event_kind(record);
    if (kind != KIND_LOG_ERASE && kind != KIND_LOG_PRUNE)
        return;
    g_autoptr(GArray) spans = spans_new();
    if (!spans_read(record, spans))
        return;
    GArray *listed = ledger->listed[kind == KIND_LOG_ERASE ? TOMBSTONE_ERASED : TOMBSTONE_PRUNED];
    for (guint i = 0; i < spans->len; i++) {
        struct span span = *span_at(spans, i);
        if (span.first >= event_index(record))
            continue;
        span.count = MIN(span.count, event_index(record) - span.first);
        g_array_append_val(listed, span);
    }
}

void ledger_take_listings(struct tombstone_ledger *ledger, const struct tombstone_ledger *other)
{
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++)
        g_array_append_vals(ledger->listed[type], other->listed[type]->data,
                            other->listed[type]->len);
}

static int compare_starts(const void *left, const void *right)
{
    const struct span *one = left;
    const struct span *other = right;
    return COMPARE(one->first, other->first);
}

static bool is_sorted(const GArray *spans)
{
    for (guint i = 1; i < spans->len; i++)
        if (span_at(spans, i - 1)->first > span_at(spans, i)->first)
            return false;
    return true;
}

/* Sorts spans, and joins those that overlap or adjoin. */
static void unite(GArray *spans)
{
    if (!is_sorted(spans)) /* sorting takes as much memory again */
        g_array_sort(spans, compare_starts);
    guint kept = 0;
    for (guint i = 0; i < spans->len; i++) {
        const struct span *next = span_at(spans, i);
        struct span *last = kept > 0 ? span_at(spans, kept - 1) : NULL;
        if (last && next->first <= end_of(last))
            last->count = MAX(end_of(last), end_of(next)) - last->first;
        else
            *span_at(spans, kept++) = *next;
    }
    g_array_set_size(spans, kept);
}

static uint64_t first_outside(const GArray *spans, const GArray *united)
{
    guint next = 0;
    for (guint i = 0; i < spans->len; i++) {
        const struct span *span = span_at(spans, i);
        while (next < united->len && end_of(span_at(united, next)) <= span->first)
            next++;
        if (next == united->len || span_at(united, next)->first > span->first)
            return span->first;
        if (end_of(span_at(united, next)) < end_of(span))
            return end_of(span_at(united, next));
    }
    return UINT64_MAX;
}

uint64_t ledger_first_unlisted(struct tombstone_ledger *ledger)
{
    uint64_t first = UINT64_MAX;
    for (enum tombstone_type type = TOMBSTONE_ERASED; type <= TOMBSTONE_PRUNED; type++) {
        unite(ledger->listed[type]);
        const uint64_t unlisted = first_outside(ledger->found[type], ledger->listed[type]);
        first = MIN(first, unlisted);
    }
    return first;
}

/* What is left of a sorted array. */
struct remainder {
    const GArray *spans;
    guint next;
};

/* Takes the span that starts first, or gives NULL. */
static const struct span *take_earliest(struct remainder *lists, size_t count)
{
    struct remainder *best = NULL;
    for (struct remainder *list = lists; list < lists + count; list++)
        if (list->next < list->spans->len && (!best || span_at(list->spans, list->next)->first <
                                                           span_at(best->spans, best->next)->first))
            best = list;
    return best ? span_at(best->spans, best->next++) : NULL;
}

uint64_t ledger_lingering(struct tombstone_ledger *ledger)
{
    unite(ledger->listed[TOMBSTONE_ERASED]);
    unite(ledger->listed[TOMBSTONE_PRUNED]);
    struct remainder lists[] = {
        { ledger->listed[TOMBSTONE_ERASED], 0 },
        { ledger->listed[TOMBSTONE_PRUNED], 0 },
        { ledger->found[TOMBSTONE_ERASED], 0 },
        { ledger->found[TOMBSTONE_PRUNED], 0 },
    };
    uint64_t covered = 0;
    uint64_t end = 0;
    for (const struct span *span; (span = take_earliest(lists, G_N_ELEMENTS(lists)));) {
        covered += MAX(end, end_of(span)) - MAX(end, span->first);
        end = MAX(end, end_of(span));
    }
    return covered - spans_total(ledger->found[TOMBSTONE_ERASED]) -
           spans_total(ledger->found[TOMBSTONE_PRUNED]);
}

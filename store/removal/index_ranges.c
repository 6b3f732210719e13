#include "store/removal/index_ranges.h"

#include <malloc.h>

enum {
    SPANS_IN_A_RECORD = 2048 /* so that it stays a size that a SIEM takes */
};

GArray *spans_new(void)
{
    return g_array_new(false, false, sizeof(struct span));
}

void spans_add(GArray *spans, uint64_t index)
{
    struct span *last = spans->len > 0 ? &g_array_index(spans, struct span, spans->len - 1) : NULL;
    if (last && last->first + last->count == index)
        last->count++;
    else
        g_array_append_vals(spans, &(struct span){ index, 1 }, 1);
}

uint64_t spans_total(const GArray *spans)
{
    uint64_t total = 0;
    for (guint i = 0; i < spans->len; i++)
        total += g_array_index(spans, struct span, i).count;
    return total;
}

void spans_record(const GArray *spans, const struct event *record, json_t *facts,
                  struct batch *batch)
{
#ifdef __GLIBC__
    /* A long list is mapped anew, on top of what choosing the spans has freed. */
    malloc_trim(0);
#endif
    for (guint start = 0; start < spans->len; start += SPANS_IN_A_RECORD) {
        json_t *listed = json_array();
        uint64_t total = 0;
        for (guint i = start; i < MIN(start + SPANS_IN_A_RECORD, spans->len); i++) {
            const struct span *span = &g_array_index(spans, struct span, i);
            json_array_append_new(
                listed, json_pack("[II]", (json_int_t)span->first, (json_int_t)span->count));
            total += span->count;
        }
        g_autoptr(json_t) document = json_copy(facts);
        json_object_set_new(document, "spans", listed);
        g_autofree char *text = json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS);
        struct event copy = *record;
        event_set_number(&copy, FIELD_RECORDS, (int64_t)total);
        event_set_text(&copy, FIELD_DOCUMENT, text);
        batch_add(batch, &copy);
    }
}

bool spans_read(const struct event *record, GArray *spans)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    const json_t *listed = json_object_get(document, "spans");
    for (size_t i = 0; i < json_array_size(listed); i++) {
        json_int_t first = 0;
        json_int_t count = 0;
        if (json_unpack(json_array_get(listed, i), "[II!]", &first, &count) != 0 || first < 0 ||
            count < 1)
            return false;
        g_array_append_vals(spans, &(struct span){ (uint64_t)first, (uint64_t)count }, 1);
    }
    return json_is_array(listed);
}

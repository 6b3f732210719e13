#include "store/removal/record_ranges.h"

#include <malloc.h>

enum {
    RANGES_PER_RECORD = 2048 /* keeps the record small enough for a SIEM */
};

GArray *record_ranges_new(void)
{
    return g_array_new(false, false, sizeof(struct record_range));
}

void record_ranges_add(GArray *ranges, uint64_t index)
{
    struct record_range *last =
        ranges->len > 0 ? &g_array_index(ranges, struct record_range, ranges->len - 1) : NULL;
    if (last && last->first + last->count == index)
        last->count++;
    else
        g_array_append_vals(ranges, &(struct record_range){ index, 1 }, 1);
}

uint64_t record_ranges_total(const GArray *ranges)
{
    uint64_t total = 0;
    for (guint i = 0; i < ranges->len; i++)
        total += g_array_index(ranges, struct record_range, i).count;
    return total;
}

void record_ranges_write(const GArray *ranges, const struct event *record, json_t *facts,
                         struct batch *batch)
{
#ifdef __GLIBC__
    /* A long list gets newly mapped memory, so first return what choosing the ranges has freed. */
    malloc_trim(0);
#endif
    for (guint start = 0; start < ranges->len; start += RANGES_PER_RECORD) {
        json_t *listed = json_array();
        uint64_t total = 0;
        for (guint i = start; i < MIN(start + RANGES_PER_RECORD, ranges->len); i++) {
            const struct record_range *range = &g_array_index(ranges, struct record_range, i);
            json_array_append_new(
                listed, json_pack("[II]", (json_int_t)range->first, (json_int_t)range->count));
            total += range->count;
        }
        g_autoptr(json_t) document = json_copy(facts);
        json_object_set_new(document, "spans", listed);
        struct event copy = *record;
        event_set_number(&copy, FIELD_RECORDS, (int64_t)total);
        batch_add_with_document(batch, &copy, document);
    }
}

void record_ranges_write_none(enum kind kind, json_t *facts, struct batch *batch)
{
    struct event record;
    event_init_log(&record, kind);
    event_set_number(&record, FIELD_RECORDS, 0);
    g_autoptr(json_t) document = json_copy(facts);
    json_object_set_new(document, "spans", json_array());
    batch_add_with_document(batch, &record, document);
}

bool record_ranges_read(const struct event *record, GArray *ranges)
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
        g_array_append_vals(ranges, &(struct record_range){ (uint64_t)first, (uint64_t)count }, 1);
    }
    return json_is_array(listed);
}

#include "query/coverage/pruned.h"

#include "event/timestamp.h"
#include "query/coverage/removed.h"

struct times {
    const GArray *ranges;
    json_int_t first, last;
};

static enum visit note_time(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct times *times = context;
    if (!removed_includes(times->ranges, event_index(record)))
        return VISIT_NEXT;
    times->first = MIN(times->first, event_time(record));
    times->last = MAX(times->last, event_time(record));
    /* A gap record is pruned too, and the period that it covered must not then look complete. */
    if (event_kind(record) == KIND_GAP && event_has(record, FIELD_UNTIL))
        times->last = MAX(times->last, event_number(record, FIELD_UNTIL));
    return VISIT_NEXT;
}

bool pruned_note_times(struct record_source *source, const GArray *ranges, json_t *facts,
                       GError **error)
{
    const struct record_range *last = &g_array_index(ranges, struct record_range, ranges->len - 1);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = g_array_index(ranges, struct record_range, 0).first;
    selection.end = last->first + last->count;
    selection.fields = FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_UNTIL);
    struct times times = { ranges, INT64_MAX, INT64_MIN };
    if (!source->scan(source, &selection, note_time, &times, error))
        return false;
    json_object_set_new(facts, "times",
                        json_pack("{sI sI}", "first", times.first, "last", times.last));
    return true;
}

static struct gap gap_of_prune(const struct event *record)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    const char *before = json_text_at(document, "before");
    int64_t received = INT64_MAX;
    if (before && !timestamp_parse(before, strlen(before), &received, NULL))
        received = INT64_MAX;
    json_int_t first = INT64_MIN;
    json_int_t last = MIN(received, event_time(record));
    json_unpack(document, "{s{sI sI}}", "times", "first", &first, "last", &last);
    return (struct gap){ .type = GAP_PRUNED,
                         .time = first,
                         .until = last,
                         .count = event_number(record, FIELD_RECORDS),
                         .index = (int64_t)event_index(record) };
}

struct search {
    struct period period;
    struct gap all;
};

static enum visit add_prune(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *search = context;
    const struct gap gap = gap_of_prune(record);
    if (gap_overlaps(&gap, search->period))
        gap_merge(&search->all, &gap);
    return VISIT_NEXT;
}

bool pruned_find(struct record_source *source, struct period period, GArray *gaps, GError **error)
{
    struct search search = { .period = period };
    if (!source->find(source, CATALOG_ADMIN_RECORDS, field_choice_name(FIELD_KIND, KIND_LOG_PRUNE),
                      add_prune, &search, error))
        return false;
    if (search.all.merged > 0)
        g_array_append_val(gaps, search.all);
    return true;
}

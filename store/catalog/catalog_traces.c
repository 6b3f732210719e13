#include "store/catalog/catalog_traces.h"

#include "base/hash_table.h"
#include "store/trace_load.h"

struct use_search {
    row_visitor *visit;
    void *context;
    enum trace_use use;
};

static enum visit note_use(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct use_search *search = context;
    const bool may_join_by_trace = event_kind(record) == KIND_ACTION &&
                                   event_has(record, FIELD_TRACE_ID) &&
                                   !event_has(record, FIELD_REQUEST);
    if (!event_needs_trace(record) && !may_join_by_trace)
        return VISIT_NEXT;
    while (search->use < (event_is_span(record) ? TRACES_OF_SPANS : TRACES_ATTRIBUTE)) {
        const uint8_t key[] = { TRACE_USE_TAG, (uint8_t)++search->use };
        search->visit(event_index(record), (struct bytes){ key, sizeof key }, (struct bytes){ 0 },
                      search->context);
    }
    return search->use == TRACES_OF_SPANS ? VISIT_STOP : VISIT_NEXT;
}

bool catalog_trace_use_rows(struct snapshot *snapshot, uint64_t first, uint64_t end,
                            row_visitor *visit, void *context, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = first;
    selection.end = end;
    selection.fields = TRACE_NEED_FIELDS | FIELD_BIT(FIELD_REQUEST);
    struct use_search search = { visit, context, TRACES_UNUSED };
    return snapshot_scan(snapshot, &selection, note_use, &search, error);
}

/* A range is checked each time the log is this many ranges past its start. The later checks give
 * the root span of a long run time to arrive. */
static const uint8_t check_ages[] = { 1, 2, 3, 4, 16, 64 };

enum {
    OLDEST_AGE = 64,
    GROUP_RANGES = 16, /* whose traces are loaded together */
    GROUP_RECORDS = GROUP_RANGES * RANGE_RECORDS,
};

/* The first log size above `index` at which the range is checked, or 0 if there is none. */
static uint64_t next_check_size(uint64_t range, uint64_t index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(check_ages); i++)
        if ((range + check_ages[i]) * RANGE_RECORDS > index)
            return (range + check_ages[i]) * RANGE_RECORDS;
    return 0;
}

struct group {
    uint64_t first; /* index */
    bool waiting[GROUP_RECORDS];
    struct range {
        size_t actions, waiting; /* without a principal of their own; of those, still without one */
        uint64_t final_by;
    } ranges[GROUP_RANGES];
    GHashTable *traces;
};

static enum visit note_action(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct group *group = context;
    if (event_has(record, FIELD_PRINCIPAL))
        return VISIT_NEXT;
    const uint64_t offset = event_index(record) - group->first;
    struct range *range = &group->ranges[offset / RANGE_RECORDS];
    range->actions++;
    range->waiting++;
    /* A credential can overrule the trace, and one may arrive at any time. */
    const char *trace = event_text(record, FIELD_TRACE_ID);
    if (!trace || event_has(record, FIELD_CREDENTIAL) || !event_has_trace_position(record))
        return VISIT_NEXT;
    group->waiting[offset] = true;
    if (!g_hash_table_contains(group->traces, trace))
        g_hash_table_add(group->traces, g_strdup(trace));
    return VISIT_NEXT;
}

static void note_ancestry(uint64_t index, const struct ancestry *ancestry G_GNUC_UNUSED,
                          uint64_t final_by, void *context)
{
    struct group *group = context;
    if (index < group->first || index - group->first >= GROUP_RECORDS ||
        !group->waiting[index - group->first])
        return;
    struct range *range = &group->ranges[(index - group->first) / RANGE_RECORDS];
    range->waiting--;
    range->final_by = MAX(range->final_by, final_by);
}

static void note_trace(struct trace *trace, void *group)
{
    trace_resolve(trace, note_ancestry, group);
}

static bool check_group(struct snapshot *snapshot, struct group *group, size_t ranges,
                        uint64_t log_end, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = group->first;
    selection.end = group->first + ranges * RANGE_RECORDS;
    selection.fields = TRACE_NEED_FIELDS | FIELD_BIT(FIELD_CREDENTIAL);
    selection.lacking = FIELD_BIT(FIELD_PRINCIPAL);
    struct clause *kinds = selection_add_clause(&selection);
    clause_add_choice(kinds, FIELD_KIND, KIND_ACTION);
    clause_add_choice(kinds, FIELD_KIND, KIND_SPAN_REQUEST);
    if (!snapshot_scan(snapshot, &selection, note_action, group, error))
        return false;
    g_autoptr(GPtrArray) ids = string_map_sorted_keys(group->traces);
    return traces_load((struct trace_log){ snapshot_scanner, snapshot, log_end }, ids, note_trace,
                       group, error);
}

struct update {
    uint64_t first, end;
    row_visitor *visit;
    void *context;
};

static bool falls_within(const struct update *update, uint64_t size)
{
    return size > update->first && size <= update->end;
}

static bool is_due(const struct update *update, uint64_t range)
{
    return falls_within(update, next_check_size(range, update->first));
}

static void visit_if_attributed(const struct update *update, uint64_t number,
                                const struct range *range)
{
    const uint64_t size = next_check_size(number, range->final_by);
    if (range->actions == 0 || range->waiting > 0 || !falls_within(update, size))
        return;
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL);
    put_u8(key, ATTRIBUTED_RANGE_TAG);
    put_be64(key, number * RANGE_RECORDS);
    put_varint(row, size);
    update->visit(size - 1, bytes_of(key), bytes_of(row), update->context);
}

bool catalog_attributed_range_rows(struct snapshot *snapshot, uint64_t first, uint64_t end,
                                   row_visitor *visit, void *context, GError **error)
{
    const struct update update = { first, end, visit, context };
    const uint64_t newest = first / RANGE_RECORDS;
    for (uint64_t number = newest - MIN(newest, OLDEST_AGE); number < end / RANGE_RECORDS;) {
        size_t count = 0;
        while (count < GROUP_RANGES && is_due(&update, number + count))
            count++;
        if (count == 0) {
            number++;
            continue;
        }
        g_autoptr(GHashTable) traces = string_map_new(g_free, NULL);
        g_autofree struct group *group = g_new0(struct group, 1);
        group->first = number * RANGE_RECORDS;
        group->traces = traces;
        if (!check_group(snapshot, group, count, end, error))
            return false;
        for (size_t i = 0; i < count; i++)
            visit_if_attributed(&update, number++, &group->ranges[i]);
    }
    return true;
}

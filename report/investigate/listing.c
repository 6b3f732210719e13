#include "report/investigate/listing.h"

#include "event/canonical.h"
#include "event/time_format.h"
#include "query/attribution/attribution.h"
#include "report/csv.h"
#include "report/describe.h"
#include "report/references.h"
#include "report/text_table.h"

struct listing {
    struct output *out;
    bool (*stopping)(void);
    const struct facets *facets;
    enum layout layout;
    uint64_t limit, shown;
    GString *line;
    struct text_table *table;
};

char *facet_cell(const struct output *out, const struct facet *facet, struct value value)
{
    if (facet->attr)
        return g_strdup(value.text);
    if (facet->id == FIELD_INDEX)
        return reference_text(out, (uint64_t)value.number);
    GString *cell = g_string_new(NULL);
    describe_value(cell, facet->id, value);
    return g_string_free(cell, false);
}

void facet_put_json(json_t *row, const struct facet *facet, struct value value)
{
    json_object_set_new(row, facet->name,
                        facet->attr ? json_string(value.text) : value_to_json(facet->id, value));
}

static struct text_table *table_for(struct output *out, const struct facets *facets)
{
    if (!facets)
        return TEXT_TABLE(out, ">INDEX", "TIME", "PRINCIPAL", "TASK", "COMPONENT", "WHAT",
                          "OPERATION", "RESULT", "DETAIL");
    g_auto(GStrv) headings = g_new0(char *, facets->count + 1);
    for (size_t i = 0; i < facets->count; i++) {
        g_autofree char *name = g_ascii_strup(facets->at[i].name, -1);
        const bool is_integer = fields[facets->at[i].id].type == TYPE_INTEGER;
        headings[i] = g_strconcat(is_integer ? ">" : "", name, NULL);
    }
    return text_table_new(out, (const char *const *)headings);
}

struct listing *listing_new(struct output *out, const struct facets *facets, enum layout layout,
                            uint64_t limit, bool (*stopping)(void))
{
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){
        .out = out,
        .stopping = stopping,
        .facets = facets,
        .layout = layout,
        .limit = limit,
        .line = g_string_new(NULL),
        .table = table_for(out, facets),
    };
    if (facets && layout == LAYOUT_CSV)
        csv_print_row(out, (const char *const *)facets->names, facets->count);
    return listing;
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    g_string_free(listing->line, true);
    text_table_free(listing->table);
    g_free(listing);
}

bool listing_wants_more(const struct listing *listing)
{
    return listing->shown < listing->limit && !output_failed(listing->out) && !listing->stopping();
}

uint64_t listing_shown(const struct listing *listing)
{
    return listing->shown;
}

static void list_canonical(struct listing *listing, struct event *record)
{
    uint64_t index = event_index(record);
    const char *origin = reference_locate(listing->out, &index);
    if (origin)
        event_set_number(record, FIELD_INDEX, (int64_t)index);
    canonical_append(g_string_truncate(listing->line, 0), record);
    if (origin) {
        g_autoptr(json_t) name = json_string(origin);
        g_autofree char *quoted = json_dumps(name, JSON_ENCODE_ANY);
        g_string_truncate(listing->line, listing->line->len - 1);
        g_string_append_printf(listing->line, ",\"origin\":%s}", quoted);
    }
    g_string_append_c(listing->line, '\n');
    print_bytes(listing->out, listing->line->str, listing->line->len);
}

static void list_described(struct listing *listing, const struct event *record)
{
    g_auto(Description) words = describe_record(record);
    g_autofree char *reference = reference_text(listing->out, event_index(record));
    TEXT_TABLE_ADD(listing->table, words.style, reference, format_time(event_time(record)).text,
                   event_text(record, FIELD_PRINCIPAL), event_text(record, FIELD_TASK),
                   event_choice(record, FIELD_COMPONENT), words.what,
                   event_text(record, FIELD_OPERATION), words.result, words.detail);
}

static void list_object(struct output *out, const struct facets *facets, const struct event *record)
{
    g_autoptr(json_t) row = json_object();
    for (size_t i = 0; i < facets->count; i++) {
        struct value value;
        if (facet_value(&facets->at[i], record, &value))
            facet_put_json(row, &facets->at[i], value);
    }
    print_json(out, row);
}

static void list_cells(struct listing *listing, const struct event *record)
{
    const struct facets *facets = listing->facets;
    const bool is_csv = listing->layout == LAYOUT_CSV;
    g_auto(GStrv) cells = g_new0(char *, facets->count + 1);
    for (size_t i = 0; i < facets->count; i++) {
        struct value value;
        cells[i] = facet_value(&facets->at[i], record, &value)
                       ? facet_cell(listing->out, &facets->at[i], value)
                       : g_strdup(is_csv ? "" : "-");
    }
    if (is_csv)
        csv_print_row(listing->out, (const char *const *)cells, facets->count);
    else
        text_table_add(listing->table, STYLE_PLAIN, (const char *const *)cells);
}

static enum visit list_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct listing *listing = context;
    if (listing->layout == LAYOUT_JSON && listing->facets)
        list_object(listing->out, listing->facets, record);
    else if (listing->layout == LAYOUT_JSON)
        list_canonical(listing, record);
    else if (listing->facets)
        list_cells(listing, record);
    else
        list_described(listing, record);
    if (text_table_rows(listing->table) == PAGE_ROWS)
        text_table_print(listing->table);
    listing->shown++;
    return listing_wants_more(listing) ? VISIT_NEXT : VISIT_STOP;
}

struct late_search {
    struct listing *listing;
    const struct filter *filter;
};

static enum visit list_if_newly_matching(const struct event *before, struct event *now,
                                         void *context, GError **error)
{
    const struct late_search *search = context;
    return filter_matches(search->filter, now) && !filter_matches(search->filter, before)
               ? list_record(now, search->listing, error)
               : VISIT_NEXT;
}

bool listing_scan_late(struct listing *listing, struct history *history,
                       const struct filter *filter, struct reattribution_scope scope,
                       GError **error)
{
    struct late_search search = { listing, filter };
    scope.wanted = ALL_FIELDS;
    return !listing_wants_more(listing) || !(filter_fields(filter) & ATTRIBUTED_FIELDS) ||
           reattribution_scan(history, scope, list_if_newly_matching, &search, error);
}

bool listing_scan(struct listing *listing, struct history *history, const struct filter *filter,
                  GError **error)
{
    const field_set wanted = listing->facets ? listing->facets->fields : ALL_FIELDS;
    if (listing_wants_more(listing) &&
        !history_scan(history, filter, wanted, list_record, listing, error))
        return false;
    text_table_print(listing->table);
    return true;
}

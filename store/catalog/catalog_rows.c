/* A record's key sorts by section, name and index. Its row leaves out the name and the index:
 *
 *     u8 section | name | NUL | be64 index
 *
 * Each field that any start has gets an empty row, under START_FIELD_TAG | u8 field. */
#include "store/catalog/catalog_rows.h"

#include "event/row.h"
#include "store/catalog/catalog_traces.h"

#include <xxhash.h>

enum field_id catalog_name_field(enum catalog_section section)
{
    return section == CATALOG_STARTS ? FIELD_TASK : FIELD_CREDENTIAL;
}

void catalog_put_prefix(GString *key, enum catalog_section section, const char *name)
{
    put_u8(key, (uint8_t)section);
    if (name)
        put_bytes(key, name, strlen(name) + 1);
}

void catalog_add_row(uint64_t index G_GNUC_UNUSED, struct bytes key, struct bytes row, void *db)
{
    catalog_db_add(db, key, row);
}

struct row_builder {
    struct snapshot *snapshot;
    uint64_t first, end;
    row_visitor *visit;
    void *context;
    GString *key;
    GString *row;
    field_set start_fields; /* those whose rows have been visited */
};

static void note_start_fields(struct row_builder *builder, const struct event *start)
{
    FOR_EACH_FIELD(id, start->present & CATALOG_FIELDS & ~builder->start_fields) {
        const uint8_t key[] = { START_FIELD_TAG, (uint8_t)id };
        builder->visit(event_index(start), (struct bytes){ key, sizeof key }, (struct bytes){ 0 },
                       builder->context);
    }
    builder->start_fields |= start->present;
}

static enum visit visit_record_row(struct event *record, void *context,
                                   GError **error G_GNUC_UNUSED)
{
    struct row_builder *builder = context;
    enum catalog_section section = CATALOG_ADMIN_RECORDS;
    const char *name = event_choice(record, FIELD_KIND);
    field_set kept = ALL_FIELDS;
    if (!kind_is_log(event_kind(record))) {
        section = event_kind(record) == KIND_TASK_START ? CATALOG_STARTS : CATALOG_CREDENTIALS;
        name = event_text(record, catalog_name_field(section));
        kept = (section == CATALOG_STARTS ? CATALOG_FIELDS : LEASE_FIELDS) &
               ~FIELD_BIT(catalog_name_field(section));
    }
    if (!name || event_component(record) == COMPONENT_MODEL)
        return VISIT_NEXT;

    if (section == CATALOG_STARTS)
        note_start_fields(builder, record);
    catalog_put_prefix(g_string_truncate(builder->key, 0), section, name);
    put_be64(builder->key, event_index(record));
    row_encode(g_string_truncate(builder->row, 0), record, kept & ~FIELD_BIT(FIELD_INDEX));
    builder->visit(event_index(record), bytes_of(builder->key), bytes_of(builder->row),
                   builder->context);
    return VISIT_NEXT;
}

static bool kind_is_start_or_credential(enum kind kind)
{
    return kind == KIND_TASK_START || kind == KIND_CREDENTIAL;
}

static bool scan_kinds(struct row_builder *builder, bool (*wanted)(enum kind), field_set needed,
                       GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = builder->first;
    selection.end = builder->end;
    selection.fields = needed | FIELD_BIT(FIELD_KIND);
    struct clause *kinds = selection_add_clause(&selection);
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
        if (wanted(kind))
            clause_add_choice(kinds, FIELD_KIND, kind);
    return snapshot_scan(builder->snapshot, &selection, visit_record_row, builder, error);
}

/* Two scans, because only the rare `log.*` records need every column. */
bool catalog_rows(struct snapshot *snapshot, uint64_t first, uint64_t end, row_visitor *visit,
                  void *context, GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL);
    struct row_builder builder = { snapshot, first, end, visit, context, key, row, 0 };
    return first >= end ||
           (scan_kinds(&builder, kind_is_start_or_credential, CATALOG_FIELDS, error) &&
            scan_kinds(&builder, kind_is_log, ALL_FIELDS, error) &&
            catalog_trace_use_rows(snapshot, first, end, visit, context, error));
}

/* These differ at the same index in a log that was restored from a backup and then appended to. */
#define FINGERPRINT_FIELDS \
    (FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_RECEIVED) | FIELD_BIT(FIELD_SALT))

static enum visit add_to_fingerprint(struct event *record, void *context,
                                     GError **error G_GNUC_UNUSED)
{
    row_encode(context, record, FINGERPRINT_FIELDS);
    return VISIT_STOP;
}

bool catalog_mark_at(struct snapshot *snapshot, uint64_t size, struct coverage_mark *mark,
                     GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = size - 1;
    selection.end = size;
    selection.fields = FINGERPRINT_FIELDS;
    g_autoptr(GString) facts = g_string_new(snapshot_origin(snapshot));
    put_varint(facts, snapshot_generation(snapshot));
    if (!snapshot_scan(snapshot, &selection, add_to_fingerprint, facts, error))
        return false;
    *mark = (struct coverage_mark){ size, XXH3_64bits(facts->str, facts->len) };
    return true;
}

#include "store/catalog/catalog_counters.h"

/* The first byte of each key. They differ from every `enum catalog_section` and other tag. */
static const uint8_t counter_tag = UINT8_MAX;
static const uint8_t named_tag = 0xfb;

static bool restore_row(struct counters *counters, struct bytes key, struct bytes row)
{
    const struct bytes name = { &key.at[1], key.size - 1 };
    return key.at[0] == named_tag ? named_counters_restore(counters_named(counters), name, row)
                                  : counters_restore(counters, name, row);
}

/* Restores the counters whose keys start with `prefix`. */
static bool restore(struct catalog_db *db, struct bytes prefix, struct counters *counters,
                    GError **error)
{
    g_autoptr(GString) from = g_string_new(NULL);
    g_autoptr(GString) page = g_string_new(NULL);
    put_bytes(from, prefix.at, prefix.size);
    for (bool more = true; more;) {
        if (!catalog_db_read(db, prefix, bytes_of(from), g_string_truncate(page, 0), &more, error))
            return false;
        for (struct cursor in = cursor_over(bytes_of(page)); in.left > 0;) {
            const struct bytes key = cursor_blob(&in);
            if (!restore_row(counters, key, cursor_blob(&in))) {
                g_set_error(error, CATALOG_DB_ERROR, CATALOG_DB_UNUSABLE,
                            "a counter is unreadable");
                return false;
            }
            /* This key plus the NUL that follows every blob is the smallest key after it. */
            put_bytes(g_string_truncate(from, 0), key.at, key.size + 1);
        }
    }
    return true;
}

struct counters *catalog_counters_read(struct catalog_db *db, struct snapshot *snapshot,
                                       uint64_t covered, GError **error)
{
    g_autoptr(Counters) counters = counters_new();
    if (!restore(db, (struct bytes){ &counter_tag, 1 }, counters, error) ||
        !restore(db, (struct bytes){ &named_tag, 1 }, counters, error) ||
        !counters_update(counters, snapshot_scanner, snapshot, covered, snapshot_size(snapshot),
                         error))
        return NULL;
    return g_steal_pointer(&counters);
}

static struct bytes named_key(const struct named_counters *named, size_t position, GString *key)
{
    put_u8(g_string_truncate(key, 0), named_tag);
    named_counters_key(named_counters_at(named, position), key);
    return bytes_of(key);
}

static void visit_changed(const struct counters *counters, row_visitor *visit, void *context)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL);
    for (size_t i = 0; i < counters_size(counters); i++) {
        put_u8(g_string_truncate(key, 0), counter_tag);
        if (counters_save(counters, i, key, g_string_truncate(row, 0)))
            visit(NO_SINGLE_RECORD, bytes_of(key), bytes_of(row), context);
    }
    const struct named_counters *named = counters_named(counters);
    for (size_t i = 0; i < named_counters_size(named); i++)
        if (named_counters_save(named, i, g_string_truncate(row, 0)))
            visit(NO_SINGLE_RECORD, named_key(named, i, key), bytes_of(row), context);
}

bool catalog_counters_rows(struct snapshot *snapshot, uint64_t end, row_visitor *visit,
                           void *context, GError **error)
{
    g_autoptr(Counters) counters = counters_new();
    if (!counters_update(counters, snapshot_scanner, snapshot, 0, end, error))
        return false;
    visit_changed(counters, visit, context);
    return true;
}

/* A fleet has many named counters, so only those that the new records change are read. */
bool catalog_counters_update(struct catalog_db *db, struct snapshot *snapshot, uint64_t covered,
                             GError **error)
{
    g_autoptr(Counters) counters = counters_new();
    if (!restore(db, (struct bytes){ &counter_tag, 1 }, counters, error) ||
        !counters_update(counters, snapshot_scanner, snapshot, covered, snapshot_size(snapshot),
                         error))
        return false;
    const struct named_counters *named = counters_named(counters);
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; covered > 0 && i < named_counters_size(named); i++)
        if (!restore(db, named_key(named, i, key), counters, error))
            return false;
    visit_changed(counters, catalog_add_row, db);
    return true;
}

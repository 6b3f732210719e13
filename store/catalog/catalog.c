/* Problems with the catalog file never reach the caller. An unusable file is replaced, and rows
 * that cannot be written to it go to the temporary overlay table (catalog_db.h). */
#include "store/catalog/catalog.h"

#include "event/row.h"
#include "store/catalog/catalog_counters.h"
#include "store/catalog/catalog_rows.h"
#include "store/catalog/catalog_traces.h"
#include "store/store_internal.h"

struct catalog {
    struct snapshot *snapshot;
    struct catalog_db *db;
    struct coverage_mark recognised; /* the latest mark verified to be this log's */
    /* Records that the file covers, in the open read transaction. */
    uint64_t covered;
    bool replaced;          /* a file is replaced once; after that we do without */
    bool lacks_credentials; /* some may be in a damaged block */
};

static bool add_rows_from(struct catalog *catalog, uint64_t first, GError **error)
{
    struct snapshot *snapshot = catalog->snapshot;
    const uint64_t skips = snapshot_skips(snapshot);
    const bool added =
        catalog_rows(snapshot, first, snapshot_size(snapshot), catalog_add_row, catalog->db, error);
    catalog->lacks_credentials = snapshot_skips(snapshot) != skips;
    return added;
}

/* Fails if a scan has skipped a damaged block. Its incomplete result must not be written to the
 * file, or be used to conclude that the file is wrong. */
static bool check_no_block_skipped(const struct snapshot *snapshot, uint64_t skips_before,
                                   GError **error)
{
    if (snapshot_skips(snapshot) == skips_before)
        return true;
    g_set_error(error, CATALOG_DB_ERROR, CATALOG_DB_UNAVAILABLE, "a block of the log is damaged");
    return false;
}

static bool mark_at(struct snapshot *snapshot, uint64_t size, struct coverage_mark *mark,
                    GError **error)
{
    const uint64_t skips = snapshot_skips(snapshot);
    return catalog_mark_at(snapshot, size, mark, error) &&
           check_no_block_skipped(snapshot, skips, error);
}

static bool is_recognised(const struct catalog *catalog, struct coverage_mark mark)
{
    return mark.size == catalog->recognised.size &&
           mark.fingerprint == catalog->recognised.fingerprint;
}

/* Starts a transaction on a file that is this log's, and tells how many records it covers. */
static bool begin(struct catalog *catalog, enum catalog_db_mode mode, uint64_t *covered,
                  GError **error)
{
    struct coverage_mark mark;
    if (!catalog_db_begin(catalog->db, mode, &mark, error))
        return false;
    *covered = mark.size;
    if (mark.size == 0 || is_recognised(catalog, mark))
        return true;

    /* Another process may have catalogued commits that came after our snapshot. */
    g_autoptr(Snapshot) later = NULL;
    if (mark.size > snapshot_size(catalog->snapshot)) {
        later = snapshot_new(snapshot_store(catalog->snapshot), error);
        if (!later)
            return false;
    }
    struct snapshot *log = later ? later : catalog->snapshot;
    if (mark.size <= snapshot_size(log) && !mark_at(log, mark.size, &catalog->recognised, error))
        return false;
    if (is_recognised(catalog, mark))
        return true;
    g_set_error(error, CATALOG_DB_ERROR, CATALOG_DB_UNUSABLE, "the catalog is another log's");
    return false;
}

/* Fails if records were removed since the snapshot, which would write erased values back to the
 * file. A removal increments the generation and then deletes the file, so either this check sees
 * the new generation, or the file that we go on to write is deleted. */
static bool check_generation(const struct catalog *catalog, GError **error)
{
    g_autoptr(Snapshot) latest = snapshot_new(snapshot_store(catalog->snapshot), error);
    if (!latest)
        return false;
    if (snapshot_generation(latest) == snapshot_generation(catalog->snapshot))
        return true;
    g_set_error(error, CATALOG_DB_ERROR, CATALOG_DB_UNAVAILABLE, "records were removed meanwhile");
    return false;
}

static bool update_file(struct catalog *catalog, GError **error)
{
    const uint64_t size = snapshot_size(catalog->snapshot);
    uint64_t covered = 0;
    if (!begin(catalog, CATALOG_DB_WRITE, &covered, error) || !check_generation(catalog, error))
        return false;
    const uint64_t skips = snapshot_skips(catalog->snapshot);
    return covered >= size ||
           (add_rows_from(catalog, covered, error) &&
            catalog_attributed_range_rows(catalog->snapshot, covered, size, catalog_add_row,
                                          catalog->db, error) &&
            catalog_counters_update(catalog->db, catalog->snapshot, covered, error) &&
            check_no_block_skipped(catalog->snapshot, skips, error) &&
            mark_at(catalog->snapshot, size, &catalog->recognised, error) &&
            catalog_db_commit(catalog->db, catalog->recognised, error));
}

/* Opens the catalog and brings it up to the snapshot, leaving a read transaction open. With a NULL
 * folder it uses no file. */
static bool load(struct catalog *catalog, const char *folder, GError **error)
{
    uint64_t covered = 0;
    catalog_db_close(catalog->db);
    catalog->db = catalog_db_open(folder, error);
    if (!catalog->db || !begin(catalog, CATALOG_DB_READ, &covered, error))
        return false;
    if (folder && covered + catalog->snapshot->catalog_lag_max < snapshot_size(catalog->snapshot)) {
        g_autoptr(GError) cause = NULL;
        if (!update_file(catalog, &cause) &&
            !g_error_matches(cause, CATALOG_DB_ERROR, CATALOG_DB_UNAVAILABLE)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        if (!begin(catalog, CATALOG_DB_READ, &covered, error))
            return false;
    }
    catalog->covered = covered;
    return (!folder || snapshot_check_no_removal(catalog->snapshot, error)) &&
           add_rows_from(catalog, covered, error);
}

static const char *folder_of(const struct catalog *catalog)
{
    if (snapshot_has_private_catalog(catalog->snapshot))
        return NULL;
    return store_folder(snapshot_store(catalog->snapshot));
}

/* Recovers from a failure of the file, by rebuilding it or by doing without. It consumes
 * `cause`. */
static bool recover(struct catalog *catalog, GError **cause, GError **error)
{
    g_clear_pointer(&catalog->db, catalog_db_close);
    if (g_error_matches(*cause, CATALOG_DB_ERROR, CATALOG_DB_UNUSABLE) && !catalog->replaced) {
        catalog->replaced = true;
        g_clear_error(cause);
        (void)!catalog_db_remove(folder_of(catalog), NULL); // a file that stays fails the load
        if (load(catalog, folder_of(catalog), cause))
            return true;
    }
    if ((*cause)->domain == CATALOG_DB_ERROR) {
        g_clear_error(cause);
        if (load(catalog, NULL, cause))
            return true;
    }
    g_clear_pointer(&catalog->db, catalog_db_close);
    g_propagate_error(error, g_steal_pointer(cause));
    return false;
}

struct catalog *catalog_open(struct snapshot *snapshot, GError **error)
{
    g_autoptr(Catalog) catalog = g_new0(struct catalog, 1);
    g_autoptr(GError) cause = NULL;
    catalog->snapshot = snapshot;
    catalog->replaced = !folder_of(catalog);
    if (!load(catalog, folder_of(catalog), &cause) && !recover(catalog, &cause, error))
        return NULL;
    return g_steal_pointer(&catalog);
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    catalog_db_close(catalog->db);
    g_free(catalog);
}

/* Rows are copied out a page at a time. So a visitor may look up others, and a search goes on where
 * it was after the file has been replaced. */
struct search {
    enum catalog_section section;
    size_t prefix_size;
    GString *from; /* the next key to read, which starts with the prefix */
    GString *page;
    bool more;
};

static bool read_page(struct catalog *catalog, struct search *search, GError **error)
{
    const struct bytes from = bytes_of(search->from);
    return catalog_db_read(catalog->db, (struct bytes){ from.at, search->prefix_size }, from,
                           g_string_truncate(search->page, 0), &search->more, error);
}

static bool check_open(const struct catalog *catalog, GError **error)
{
    return catalog->db ||
           fail(error, ERROR_FAILED, "the catalog is closed after an earlier failure");
}

static bool next_page(struct catalog *catalog, struct search *search, GError **error)
{
    if (!check_open(catalog, error))
        return false;
    g_autoptr(GError) cause = NULL;
    return read_page(catalog, search, &cause) ||
           (recover(catalog, &cause, error) && read_page(catalog, search, error));
}

static bool decode(enum catalog_section section, struct bytes key, struct bytes row,
                   struct event *record, GError **error)
{
    struct cursor in = cursor_over(row);
    event_init(record);
    row_decode(&in, record);
    struct cursor tail = cursor_over(key);
    cursor_bytes(&tail, key.size - sizeof(uint64_t));
    event_set_number(record, FIELD_INDEX, (int64_t)cursor_be64(&tail));
    if (section != CATALOG_ADMIN_RECORDS)
        event_set_text(record, catalog_name_field(section), (const char *)&key.at[1]);
    return (cursor_finished(&in) && cursor_finished(&tail)) ||
           fail(error, ERROR_FAILED, "the catalog holds a row that this version cannot read");
}

static enum visit visit_page(const struct catalog *catalog, struct search *search,
                             record_visitor *visit, void *context, GError **error)
{
    struct bytes key = { (const uint8_t *)"", 0 };
    for (struct cursor page = cursor_over(bytes_of(search->page)); page.left > 0;) {
        struct event record;
        key = cursor_blob(&page);
        if (!decode(search->section, key, cursor_blob(&page), &record, error))
            return VISIT_FAIL;
        if (event_index(&record) >= snapshot_size(catalog->snapshot))
            continue;
        const enum visit next = visit(&record, context, error);
        if (next != VISIT_NEXT)
            return next;
    }
    if (!search->more)
        return VISIT_STOP;
    /* The last key plus the NUL that follows every blob is the smallest key after it. */
    put_bytes(g_string_truncate(search->from, 0), key.at, key.size + 1);
    return VISIT_NEXT;
}

bool catalog_find(struct catalog *catalog, enum catalog_section section, const char *name,
                  record_visitor *visit, void *context, GError **error)
{
    /* If a damaged block hides a reissue, the credential would be attributed to its earlier
     * holder. */
    if (section == CATALOG_CREDENTIALS && catalog->lacks_credentials)
        return true;
    g_autoptr(GString) from = g_string_new(NULL);
    g_autoptr(GString) page = g_string_sized_new(256);
    catalog_put_prefix(from, section, name);
    struct search search = {
        .section = section, .prefix_size = from->len, .from = from, .page = page
    };

    enum visit next = VISIT_NEXT;
    while (next == VISIT_NEXT) {
        if (!next_page(catalog, &search, error))
            return false;
        next = visit_page(catalog, &search, visit, context, error);
    }
    return next == VISIT_STOP;
}

/* Visits a row whose key starts with a tag byte. `key` is positioned after the tag. */
typedef void tagged_row_visitor(struct cursor key, struct cursor row, void *context);

static bool visit_tagged_rows(struct catalog *catalog, uint8_t tag, tagged_row_visitor *visit,
                              void *context, GError **error)
{
    g_autoptr(GString) from = g_string_append_c(g_string_new(NULL), (char)tag);
    g_autoptr(GString) page = g_string_new(NULL);
    struct search search = { .prefix_size = from->len, .from = from, .page = page, .more = true };
    while (search.more) {
        if (!next_page(catalog, &search, error))
            return false;
        for (struct cursor rows = cursor_over(bytes_of(page)); rows.left > 0;) {
            const struct pair pair = cursor_pair(&rows);
            struct cursor key = cursor_over(pair.key);
            cursor_u8(&key);
            visit(key, cursor_over(pair.value), context);
            put_bytes(g_string_truncate(from, 0), pair.key.at, pair.key.size + 1);
        }
    }
    return true;
}

static void add_start_field(struct cursor key, struct cursor row G_GNUC_UNUSED, void *any)
{
    *(field_set *)any |= FIELD_BIT(cursor_u8(&key) % FIELD_COUNT);
}

bool catalog_start_fields(struct catalog *catalog, field_set *any, GError **error)
{
    *any = 0;
    return visit_tagged_rows(catalog, START_FIELD_TAG, add_start_field, any, error);
}

/* The rows come in ascending order, so the last one wins. */
static void raise_use(struct cursor key, struct cursor row G_GNUC_UNUSED, void *use)
{
    *(enum trace_use *)use =
        cursor_u8(&key) == TRACES_ATTRIBUTE ? TRACES_ATTRIBUTE : TRACES_OF_SPANS;
}

bool catalog_trace_use(struct catalog *catalog, enum trace_use *use, GError **error)
{
    *use = TRACES_UNUSED;
    return visit_tagged_rows(catalog, TRACE_USE_TAG, raise_use, use, error);
}

struct range_search {
    GArray *ranges;
    uint64_t next, size;
};

static void end_range(struct range_search *search, uint64_t end)
{
    if (end > search->next)
        g_array_append_vals(search->ranges, &(struct index_range){ search->next, end }, 1);
}

static void skip_attributed_range(struct cursor key, struct cursor row, void *context)
{
    struct range_search *search = context;
    const uint64_t first = cursor_be64(&key);
    if (cursor_varint(&row) > search->size)
        return;
    end_range(search, first);
    search->next = first + RANGE_RECORDS;
}

bool catalog_unattributed_ranges(struct catalog *catalog, GArray *ranges, GError **error)
{
    struct range_search search = { ranges, .size = snapshot_size(catalog->snapshot) };
    if (!visit_tagged_rows(catalog, ATTRIBUTED_RANGE_TAG, skip_attributed_range, &search, error))
        return false;
    end_range(&search, search.size);
    return true;
}

struct counters *catalog_counters(struct catalog *catalog, GError **error)
{
    if (!check_open(catalog, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    struct counters *counters =
        catalog_counters_read(catalog->db, catalog->snapshot, catalog->covered, &cause);
    if (counters || !recover(catalog, &cause, error))
        return counters;
    return catalog_counters_read(catalog->db, catalog->snapshot, catalog->covered, error);
}

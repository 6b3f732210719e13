/* page = a zstd frame of pairs, whose keys ascend and share their first byte
 *
 * A damaged page key can hide pairs by misdirecting a search, which then lands on a neighbouring
 * page. So a read checks every page, from the one before its first pair to the one that holds the
 * pair after its last. */
#include "store/catalog/catalog_pages.h"

#include <xxhash.h>
#include <zstd.h>

enum {
    /* A look-up decompresses one page. Pages are split at this size, and can then grow by half. */
    PAGE_BYTES = 4096,
    PAGE_BYTES_MAX = 1 << 30,
    LEVEL = 1,
};

enum statement {
    READ_UP_TO,
    READ_AFTER,
    INSERT,
    DELETE,
    STATEMENT_COUNT,
};

/* $ is the table. */
static const char *const statement_texts[STATEMENT_COUNT] = {
    [READ_UP_TO] = "SELECT * FROM $ WHERE key <= ? ORDER BY key DESC",
    [READ_AFTER] = "SELECT * FROM $ WHERE key > ? ORDER BY key",
    [INSERT] = "INSERT INTO $ VALUES (?, ?, ?)",
    [DELETE] = "DELETE FROM $ WHERE key = ?",
};

struct catalog_pages {
    sqlite3 *database;
    const char *table;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    GString *open;        /* the page that is being read, inflated */
    struct cursor unread; /* of it */
    struct bytes last;    /* the key that was read last; NULL at the start of a read */
};

struct catalog_pages *catalog_pages_new(sqlite3 *database, const char *table)
{
    const struct catalog_pages pages = { database, table, .open = g_string_new(NULL) };
    return g_memdup2(&pages, sizeof pages);
}

void catalog_pages_free(struct catalog_pages *pages)
{
    if (!pages)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(pages->statements[i]);
    ZSTD_freeCCtx(pages->compressor);
    ZSTD_freeDCtx(pages->decompressor);
    g_string_free(pages->open, true);
    g_free(pages);
}

/* Readies a statement, with a copy of a key as its first parameter. */
static int start(struct catalog_pages *pages, enum statement which, struct bytes key)
{
    sqlite3_stmt **statement = &pages->statements[which];
    if (!*statement) {
        g_autoptr(GString) text = g_string_new(statement_texts[which]);
        g_string_replace(text, "$", pages->table, 0);
        const int result = sqlite3_prepare_v2(pages->database, text->str, -1, statement, NULL);
        if (result != SQLITE_OK)
            return result;
    }
    sqlite3_reset(*statement);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's constant is such a cast
    return sqlite3_bind_blob64(*statement, 1, key.at, key.size, SQLITE_TRANSIENT);
}

static int64_t checksum(struct pair page)
{
    return (int64_t)XXH3_64bits_withSeed(page.value.at, page.value.size,
                                         XXH3_64bits(page.key.at, page.key.size));
}

static struct bytes column_bytes(sqlite3_stmt *query, int column)
{
    const uint8_t *at = sqlite3_column_blob(query, column);
    return (struct bytes){ at, (size_t)sqlite3_column_bytes(query, column) };
}

static int step_checked(sqlite3_stmt *query, struct pair *page)
{
    const int result = sqlite3_step(query);
    if (result != SQLITE_ROW)
        return result;
    if (sqlite3_column_type(query, 0) != SQLITE_BLOB)
        return SQLITE_CORRUPT;
    *page = (struct pair){ column_bytes(query, 0), column_bytes(query, 1) };
    return checksum(*page) == sqlite3_column_int64(query, 2) ? SQLITE_ROW : SQLITE_CORRUPT;
}

static int inflate(struct catalog_pages *pages, struct bytes frame)
{
    const unsigned long long size = ZSTD_getFrameContentSize(frame.at, frame.size);
    if (size > PAGE_BYTES_MAX)
        return SQLITE_CORRUPT;
    if (!pages->decompressor)
        pages->decompressor = ZSTD_createDCtx();
    if (!pages->decompressor)
        return SQLITE_NOMEM;
    char *bytes = g_string_set_size(pages->open, size)->str;
    return ZSTD_decompressDCtx(pages->decompressor, bytes, size, frame.at, frame.size) == size
               ? SQLITE_ROW
               : SQLITE_CORRUPT;
}

static bool is_next_key(const struct catalog_pages *pages, struct bytes key)
{
    return key.size > 0 && (!pages->last.at || key_compare(pages->last, key) < 0);
}

static struct bytes first_key(const GString *pairs)
{
    struct cursor in = cursor_over(bytes_of(pairs));
    return cursor_blob(&in);
}

static int open_page(struct catalog_pages *pages, struct pair page)
{
    const int result = is_next_key(pages, page.key) ? inflate(pages, page.value) : SQLITE_CORRUPT;
    if (result != SQLITE_ROW)
        return result;
    pages->last = (struct bytes){ 0 };
    pages->unread = cursor_over(bytes_of(pages->open));
    return bytes_equal(first_key(pages->open), page.key) ? SQLITE_ROW : SQLITE_CORRUPT;
}

/* The page after the open one, or the first if none is open. */
static int step_to_next_page(struct catalog_pages *pages, struct pair *page)
{
    if (!sqlite3_stmt_busy(pages->statements[READ_AFTER])) {
        const int result = start(pages, READ_AFTER, first_key(pages->open));
        if (result != SQLITE_OK)
            return result;
    }
    return step_checked(pages->statements[READ_AFTER], page);
}

static int open_next_page(struct catalog_pages *pages)
{
    struct pair page = { 0 };
    const int result = step_to_next_page(pages, &page);
    return result == SQLITE_ROW ? open_page(pages, page) : result;
}

static int next_in_page(struct catalog_pages *pages, struct pair *pair)
{
    if (pages->unread.left == 0)
        return SQLITE_DONE;
    *pair = cursor_pair(&pages->unread);
    if (pages->unread.failed || !is_next_key(pages, pair->key))
        return SQLITE_CORRUPT;
    pages->last = pair->key;
    return SQLITE_ROW;
}

int catalog_pages_next(struct catalog_pages *pages, struct pair *pair)
{
    const int result = pages->unread.left > 0 ? SQLITE_ROW : open_next_page(pages);
    return result == SQLITE_ROW ? next_in_page(pages, pair) : result;
}

/* Opens the page in which a key belongs. */
static int open_page_for(struct catalog_pages *pages, struct bytes key)
{
    pages->last = (struct bytes){ 0 };
    pages->unread = (struct cursor){ 0 };
    g_string_truncate(pages->open, 0);
    catalog_pages_end_read(pages);
    struct pair page = { 0 };
    int result = start(pages, READ_UP_TO, key);
    if (result == SQLITE_OK)
        result = step_checked(pages->statements[READ_UP_TO], &page);
    if (result == SQLITE_ROW)
        return key_compare(page.key, key) <= 0 ? open_page(pages, page) : SQLITE_CORRUPT;
    return result == SQLITE_DONE ? open_next_page(pages) : result;
}

int catalog_pages_seek(struct catalog_pages *pages, struct bytes from, struct pair *pair)
{
    int result = open_page_for(pages, from);
    while (result == SQLITE_ROW) {
        result = catalog_pages_next(pages, pair);
        if (result == SQLITE_ROW && key_compare(pair->key, from) >= 0)
            break;
    }
    return result;
}

void catalog_pages_end_read(struct catalog_pages *pages)
{
    sqlite3_reset(pages->statements[READ_UP_TO]);
    sqlite3_reset(pages->statements[READ_AFTER]);
}

/* Writes the pages that replace an old one. `result` keeps the first failure. */
struct page_writer {
    struct catalog_pages *pages;
    GString *pairs, *frame;
    size_t cut; /* where the first pair that starts past PAGE_BYTES starts, or 0 */
    int result;
};

static int finish(sqlite3_stmt *statement)
{
    sqlite3_step(statement);
    return sqlite3_reset(statement);
}

static int insert_page(struct page_writer *writer, size_t size)
{
    struct catalog_pages *pages = writer->pages;
    if (!pages->compressor)
        pages->compressor = ZSTD_createCCtx();
    if (!pages->compressor || size > PAGE_BYTES_MAX)
        return SQLITE_NOMEM;
    GString *frame = g_string_set_size(writer->frame, ZSTD_compressBound(size));
    const size_t packed = ZSTD_compressCCtx(pages->compressor, frame->str, frame->len,
                                            writer->pairs->str, size, LEVEL);
    if (ZSTD_isError(packed))
        return SQLITE_NOMEM;
    const struct pair page = { first_key(writer->pairs), { bytes_of(frame).at, packed } };
    const int result = start(pages, INSERT, page.key);
    if (result != SQLITE_OK)
        return result;
    sqlite3_stmt *insert = pages->statements[INSERT];
    sqlite3_bind_blob64(insert, 2, page.value.at, page.value.size, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 3, checksum(page));
    return finish(insert);
}

static void flush_prefix(struct page_writer *writer, size_t size)
{
    if (size > 0 && writer->result == SQLITE_OK)
        writer->result = insert_page(writer, size);
    g_string_erase(writer->pairs, 0, (gssize)size);
    writer->cut = 0;
}

static void write_pair(struct page_writer *writer, struct pair pair)
{
    GString *pairs = writer->pairs;
    if (pairs->len > 0 && first_key(pairs).at[0] != pair.key.at[0])
        flush_prefix(writer, pairs->len);
    if (writer->cut == 0 && pairs->len >= PAGE_BYTES)
        writer->cut = pairs->len;
    put_pair(pairs, pair);
    if (writer->cut > 0 && pairs->len > PAGE_BYTES + PAGE_BYTES / 2)
        flush_prefix(writer, writer->cut);
}

/* Opens and deletes the page in which a key belongs, if there is any. `limit` gets the next page's
 * key, or is left empty. */
static int take_page_for(struct catalog_pages *pages, struct bytes key, GString *limit)
{
    struct pair next = { 0 };
    int result = open_page_for(pages, key);
    const bool found = result == SQLITE_ROW;
    if (found)
        result = step_to_next_page(pages, &next);
    if (result == SQLITE_ROW)
        put_bytes(limit, next.key.at, next.key.size);
    catalog_pages_end_read(pages);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return result;
    if (!found)
        return SQLITE_OK;
    result = start(pages, DELETE, first_key(pages->open));
    return result == SQLITE_OK ? finish(pages->statements[DELETE]) : result;
}

/* Merges `added`, and those after it that belong in the same page. False if none is left over. */
static bool merge_into_one(struct page_writer *writer, struct sorter *sorter, struct pair *added)
{
    g_autoptr(GString) limit = g_string_new(NULL);
    writer->result = take_page_for(writer->pages, added->key, limit);
    if (writer->result == SQLITE_OK && limit->len > 0 &&
        key_compare(added->key, bytes_of(limit)) >= 0)
        writer->result = SQLITE_CORRUPT;
    struct pair old = { 0 };
    int has_old = next_in_page(writer->pages, &old);
    bool more = true;
    while (writer->result == SQLITE_OK) {
        const bool fits = more && (limit->len == 0 || key_compare(added->key, bytes_of(limit)) < 0);
        if (!fits && has_old != SQLITE_ROW)
            break;
        const int order = has_old != SQLITE_ROW ? 1 : fits ? key_compare(old.key, added->key) : -1;
        write_pair(writer, order < 0 ? old : *added);
        if (order <= 0)
            has_old = next_in_page(writer->pages, &old);
        if (order >= 0)
            more = sorter_next(sorter, added);
    }
    flush_prefix(writer, writer->pairs->len);
    if (has_old == SQLITE_CORRUPT)
        writer->result = has_old;
    return more;
}

int catalog_pages_merge(struct catalog_pages *pages, struct sorter *sorter)
{
    g_autoptr(GString) pairs = g_string_new(NULL);
    g_autoptr(GString) frame = g_string_new(NULL);
    struct page_writer writer = { pages, pairs, frame, 0, SQLITE_OK };
    struct pair added = { 0 };
    for (bool more = sorter_next(sorter, &added); more && writer.result == SQLITE_OK;)
        more = merge_into_one(&writer, sorter, &added);
    return writer.result;
}

/*     sheaf = a zstd frame of pairs, whose keys rise and share their first byte
 *
 * A damaged key can hide pairs by misleading a search, which then ends beside it. So a reading
 * checks every sheaf from the one before its first pair to the one that holds the pair after. */
#include "store/catalog/catalog_pages.h"

#include <xxhash.h>
#include <zstd.h>

enum {
    /* A look-up inflates one sheaf. One that is cut to this size can grow by half. */
    SHEAF_BYTES = 4096,
    SHEAF_BYTES_MAX = 1 << 30,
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

struct sheaves {
    sqlite3 *database;
    const char *table;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    GString *open;        /* the sheaf that is being read, inflated */
    struct cursor unread; /* of it */
    struct bytes last;    /* the key that was read last; NULL at the start of a reading */
};

struct sheaves *sheaves_new(sqlite3 *database, const char *table)
{
    const struct sheaves sheaves = { database, table, .open = g_string_new(NULL) };
    return g_memdup2(&sheaves, sizeof sheaves);
}

void sheaves_free(struct sheaves *sheaves)
{
    if (!sheaves)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(sheaves->statements[i]);
    ZSTD_freeCCtx(sheaves->compressor);
    ZSTD_freeDCtx(sheaves->decompressor);
    g_string_free(sheaves->open, true);
    g_free(sheaves);
}

/* Readies a statement, with a copy of a key as its first parameter. */
static int start(struct sheaves *sheaves, enum statement which, struct bytes key)
{
    sqlite3_stmt **statement = &sheaves->statements[which];
    if (!*statement) {
        g_autoptr(GString) text = g_string_new(statement_texts[which]);
        g_string_replace(text, "$", sheaves->table, 0);
        const int result = sqlite3_prepare_v2(sheaves->database, text->str, -1, statement, NULL);
        if (result != SQLITE_OK)
            return result;
    }
    sqlite3_reset(*statement);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's constant is such a cast
    return sqlite3_bind_blob64(*statement, 1, key.at, key.size, SQLITE_TRANSIENT);
}

static int64_t checksum(struct pair sheaf)
{
    return (int64_t)XXH3_64bits_withSeed(sheaf.value.at, sheaf.value.size,
                                         XXH3_64bits(sheaf.key.at, sheaf.key.size));
}

static struct bytes column_bytes(sqlite3_stmt *query, int column)
{
    const uint8_t *at = sqlite3_column_blob(query, column);
    return (struct bytes){ at, (size_t)sqlite3_column_bytes(query, column) };
}

static int step_checked(sqlite3_stmt *query, struct pair *sheaf)
{
    const int result = sqlite3_step(query);
    if (result != SQLITE_ROW)
        return result;
    if (sqlite3_column_type(query, 0) != SQLITE_BLOB)
        return SQLITE_CORRUPT;
    *sheaf = (struct pair){ column_bytes(query, 0), column_bytes(query, 1) };
    return checksum(*sheaf) == sqlite3_column_int64(query, 2) ? SQLITE_ROW : SQLITE_CORRUPT;
}

static int inflate(struct sheaves *sheaves, struct bytes frame)
{
    const unsigned long long size = ZSTD_getFrameContentSize(frame.at, frame.size);
    if (size > SHEAF_BYTES_MAX)
        return SQLITE_CORRUPT;
    if (!sheaves->decompressor)
        sheaves->decompressor = ZSTD_createDCtx();
    if (!sheaves->decompressor)
        return SQLITE_NOMEM;
    char *bytes = g_string_set_size(sheaves->open, size)->str;
    return ZSTD_decompressDCtx(sheaves->decompressor, bytes, size, frame.at, frame.size) == size
               ? SQLITE_ROW
               : SQLITE_CORRUPT;
}

static bool rises(const struct sheaves *sheaves, struct bytes key)
{
    return key.size > 0 && (!sheaves->last.at || key_compare(sheaves->last, key) < 0);
}

static struct bytes first_key(const GString *pairs)
{
    struct cursor in = cursor_over(bytes_of(pairs));
    return cursor_blob(&in);
}

static int open_sheaf(struct sheaves *sheaves, struct pair sheaf)
{
    const int result = rises(sheaves, sheaf.key) ? inflate(sheaves, sheaf.value) : SQLITE_CORRUPT;
    if (result != SQLITE_ROW)
        return result;
    sheaves->last = (struct bytes){ 0 };
    sheaves->unread = cursor_over(bytes_of(sheaves->open));
    return bytes_equal(first_key(sheaves->open), sheaf.key) ? SQLITE_ROW : SQLITE_CORRUPT;
}

/* The sheaf after the open one, or the first if none is open. */
static int step_onward(struct sheaves *sheaves, struct pair *sheaf)
{
    if (!sqlite3_stmt_busy(sheaves->statements[READ_AFTER])) {
        const int result = start(sheaves, READ_AFTER, first_key(sheaves->open));
        if (result != SQLITE_OK)
            return result;
    }
    return step_checked(sheaves->statements[READ_AFTER], sheaf);
}

static int open_next_sheaf(struct sheaves *sheaves)
{
    struct pair sheaf = { 0 };
    const int result = step_onward(sheaves, &sheaf);
    return result == SQLITE_ROW ? open_sheaf(sheaves, sheaf) : result;
}

static int next_in_sheaf(struct sheaves *sheaves, struct pair *pair)
{
    if (sheaves->unread.left == 0)
        return SQLITE_DONE;
    *pair = cursor_pair(&sheaves->unread);
    if (sheaves->unread.failed || !rises(sheaves, pair->key))
        return SQLITE_CORRUPT;
    sheaves->last = pair->key;
    return SQLITE_ROW;
}

int sheaves_next(struct sheaves *sheaves, struct pair *pair)
{
    const int result = sheaves->unread.left > 0 ? SQLITE_ROW : open_next_sheaf(sheaves);
    return result == SQLITE_ROW ? next_in_sheaf(sheaves, pair) : result;
}

/* Opens the sheaf in which a key belongs. */
static int open_sheaf_for(struct sheaves *sheaves, struct bytes key)
{
    sheaves->last = (struct bytes){ 0 };
    sheaves->unread = (struct cursor){ 0 };
    g_string_truncate(sheaves->open, 0);
    sheaves_rest(sheaves);
    struct pair sheaf = { 0 };
    int result = start(sheaves, READ_UP_TO, key);
    if (result == SQLITE_OK)
        result = step_checked(sheaves->statements[READ_UP_TO], &sheaf);
    if (result == SQLITE_ROW)
        return key_compare(sheaf.key, key) <= 0 ? open_sheaf(sheaves, sheaf) : SQLITE_CORRUPT;
    return result == SQLITE_DONE ? open_next_sheaf(sheaves) : result;
}

int sheaves_seek(struct sheaves *sheaves, struct bytes from, struct pair *pair)
{
    int result = open_sheaf_for(sheaves, from);
    while (result == SQLITE_ROW) {
        result = sheaves_next(sheaves, pair);
        if (result == SQLITE_ROW && key_compare(pair->key, from) >= 0)
            break;
    }
    return result;
}

void sheaves_rest(struct sheaves *sheaves)
{
    sqlite3_reset(sheaves->statements[READ_UP_TO]);
    sqlite3_reset(sheaves->statements[READ_AFTER]);
}

/* Writes the sheaves that take an old one's place. Its first failure sticks. */
struct binder {
    struct sheaves *sheaves;
    GString *pairs, *frame;
    size_t cut; /* where the first pair that starts past SHEAF_BYTES starts, or 0 */
    int result;
};

static int finish(sqlite3_stmt *statement)
{
    sqlite3_step(statement);
    return sqlite3_reset(statement);
}

static int insert_sheaf(struct binder *binder, size_t size)
{
    struct sheaves *sheaves = binder->sheaves;
    if (!sheaves->compressor)
        sheaves->compressor = ZSTD_createCCtx();
    if (!sheaves->compressor || size > SHEAF_BYTES_MAX)
        return SQLITE_NOMEM;
    GString *frame = g_string_set_size(binder->frame, ZSTD_compressBound(size));
    const size_t packed = ZSTD_compressCCtx(sheaves->compressor, frame->str, frame->len,
                                            binder->pairs->str, size, LEVEL);
    if (ZSTD_isError(packed))
        return SQLITE_NOMEM;
    const struct pair sheaf = { first_key(binder->pairs), { bytes_of(frame).at, packed } };
    const int result = start(sheaves, INSERT, sheaf.key);
    if (result != SQLITE_OK)
        return result;
    sqlite3_stmt *insert = sheaves->statements[INSERT];
    sqlite3_bind_blob64(insert, 2, sheaf.value.at, sheaf.value.size, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 3, checksum(sheaf));
    return finish(insert);
}

static void bind_first(struct binder *binder, size_t size)
{
    if (size > 0 && binder->result == SQLITE_OK)
        binder->result = insert_sheaf(binder, size);
    g_string_erase(binder->pairs, 0, (gssize)size);
    binder->cut = 0;
}

static void bind_pair(struct binder *binder, struct pair pair)
{
    GString *pairs = binder->pairs;
    if (pairs->len > 0 && first_key(pairs).at[0] != pair.key.at[0])
        bind_first(binder, pairs->len);
    if (binder->cut == 0 && pairs->len >= SHEAF_BYTES)
        binder->cut = pairs->len;
    put_pair(pairs, pair);
    if (binder->cut > 0 && pairs->len > SHEAF_BYTES + SHEAF_BYTES / 2)
        bind_first(binder, binder->cut);
}

/* Opens and deletes the sheaf in which a key belongs, if there is any. `limit` gets the next
 * sheaf's key, or is left empty. */
static int take_sheaf_for(struct sheaves *sheaves, struct bytes key, GString *limit)
{
    struct pair next = { 0 };
    int result = open_sheaf_for(sheaves, key);
    const bool found = result == SQLITE_ROW;
    if (found)
        result = step_onward(sheaves, &next);
    if (result == SQLITE_ROW)
        put_bytes(limit, next.key.at, next.key.size);
    sheaves_rest(sheaves);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return result;
    if (!found)
        return SQLITE_OK;
    result = start(sheaves, DELETE, first_key(sheaves->open));
    return result == SQLITE_OK ? finish(sheaves->statements[DELETE]) : result;
}

/* Merges `added`, and those after it that belong in the same sheaf. False if none is left over. */
static bool merge_into_one(struct binder *binder, struct sorter *sorter, struct pair *added)
{
    g_autoptr(GString) limit = g_string_new(NULL);
    binder->result = take_sheaf_for(binder->sheaves, added->key, limit);
    if (binder->result == SQLITE_OK && limit->len > 0 &&
        key_compare(added->key, bytes_of(limit)) >= 0)
        binder->result = SQLITE_CORRUPT;
    struct pair old = { 0 };
    int has_old = next_in_sheaf(binder->sheaves, &old);
    bool more = true;
    while (binder->result == SQLITE_OK) {
        const bool fits = more && (limit->len == 0 || key_compare(added->key, bytes_of(limit)) < 0);
        if (!fits && has_old != SQLITE_ROW)
            break;
        const int order = has_old != SQLITE_ROW ? 1 : fits ? key_compare(old.key, added->key) : -1;
        bind_pair(binder, order < 0 ? old : *added);
        if (order <= 0)
            has_old = next_in_sheaf(binder->sheaves, &old);
        if (order >= 0)
            more = sorter_next(sorter, added);
    }
    bind_first(binder, binder->pairs->len);
    if (has_old == SQLITE_CORRUPT)
        binder->result = has_old;
    return more;
}

int sheaves_merge(struct sheaves *sheaves, struct sorter *sorter)
{
    g_autoptr(GString) pairs = g_string_new(NULL);
    g_autoptr(GString) frame = g_string_new(NULL);
    struct binder binder = { sheaves, pairs, frame, 0, SQLITE_OK };
    struct pair added = { 0 };
    for (bool more = sorter_next(sorter, &added); more && binder.result == SQLITE_OK;)
        more = merge_into_one(&binder, sorter, &added);
    return binder.result;
}

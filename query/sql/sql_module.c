/* A join scans its inner table once for each outer row. The first few of those scans go to the
 * store. After that the table is copied, once, to a temporary one with an index on the joined
 * columns, so that a join takes n log n. */
#include "query/sql/sql_module.h"

#include "base/hash_table.h"
#include "query/sql/sql_collation.h"
#include "query/sql/sql_feed.h"
#include "query/sql/sql_plan.h"
#include "store/catalog/sqlite_cipher.h"

enum {
    SCANS_BEFORE_COPY = 16
};

struct access {
    struct sql_plan plan;
    unsigned scans;
    sqlite3 *copy;
};

struct virtual_table {
    sqlite3_vtab base;
    struct sql_env *env;
    const struct sql_table *shape;
    GPtrArray *accesses; /* by idxNum; kept here since a subquery reopens its cursor for each row */
};

struct reader {
    sqlite3_vtab_cursor base;
    struct virtual_table *table;
    field_set columns;
    struct arena texts;
    GString *key;
    struct sql_feed *feed; /* rows come from this, */
    sqlite3_stmt *lookup;  /* or from this */
    const char *row, *next, *end;
    const char *cells[SQL_COLUMNS_MAX];
};

int sql_open_scratch(const struct sql_env *env, sqlite3 **db)
{
    const int code = sqlite3_open_v2(":memory:", db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                                     sqlite_cipher_vfs());
    if (code != SQLITE_OK)
        return code;
    return sqlite3_exec(*db,
                        env->can_spill ? "PRAGMA temp_store = FILE" : "PRAGMA temp_store = MEMORY",
                        NULL, NULL, NULL);
}

static void access_free(void *data)
{
    struct access *access = data;
    sqlite3_close_v2(access->copy);
    g_free(access);
}

static int table_connect(sqlite3 *db, void *context, int count G_GNUC_UNUSED,
                         const char *const *words, sqlite3_vtab **result,
                         char **message G_GNUC_UNUSED)
{
    struct sql_env *env = context;
    const struct sql_table *shape = env->tables;
    while (!g_str_equal(shape->name, words[0]))
        shape++;
    g_autoptr(GString) schema = g_string_new("CREATE TABLE x");
    for (int i = 0; i < shape->column_count; i++)
        g_string_append_printf(
            schema, "%c\"%s\" %s COLLATE %s", i ? ',' : '(', shape->columns[i].name,
            fields[shape->columns[i].field].type == TYPE_INTEGER ? "INTEGER" : "TEXT",
            sql_collation_of(shape->columns[i].field));
    const int code = sqlite3_declare_vtab(db, g_string_append_c(schema, ')')->str);
    if (code != SQLITE_OK)
        return code;
    struct virtual_table *table = g_new(struct virtual_table, 1);
    *table = (struct virtual_table){ .env = env,
                                     .shape = shape,
                                     .accesses = g_ptr_array_new_with_free_func(access_free) };
    *result = &table->base;
    return SQLITE_OK;
}

static int table_disconnect(sqlite3_vtab *base)
{
    g_ptr_array_unref(((struct virtual_table *)base)->accesses);
    g_free(base);
    return SQLITE_OK;
}

static int table_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    struct virtual_table *table = (struct virtual_table *)base;
    struct access *access = g_new0(struct access, 1);
    access->plan = sql_plan_choose(table->shape, info);
    info->idxNum = (int)table->accesses->len;
    g_ptr_array_add(table->accesses, access);

    /* For EXPLAIN QUERY PLAN. */
    sqlite3_str *names = sqlite3_str_new(NULL);
    for (int i = 0; i < access->plan.constraint_count; i++)
        sqlite3_str_appendf(names, "%s%s", i ? "," : "",
                            table->shape->columns[access->plan.constraints[i].column].name);
    info->idxStr = sqlite3_str_finish(names);
    info->needToFreeIdxStr = true;
    return SQLITE_OK;
}

static int reader_open(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){ .table = (struct virtual_table *)table, .key = g_string_new(NULL) };
    *result = &reader->base;
    return SQLITE_OK;
}

static void reader_reset(struct reader *reader)
{
    g_clear_pointer(&reader->feed, sql_feed_free);
    sqlite3_finalize(g_steal_pointer(&reader->lookup));
    arena_reset(&reader->texts);
    reader->row = reader->next = reader->end = NULL;
}

static int reader_close(sqlite3_vtab_cursor *base)
{
    struct reader *reader = (struct reader *)base;
    reader_reset(reader);
    arena_clear(&reader->texts);
    g_string_free(reader->key, true);
    g_free(reader);
    return SQLITE_OK;
}

static int refill(struct reader *reader)
{
    if (reader->feed) {
        const GString *rows = sql_feed_next(reader->feed, &reader->table->env->error);
        if (!rows)
            return SQLITE_ERROR;
        reader->next = rows->str;
        reader->end = rows->str + rows->len;
        return SQLITE_OK;
    }
    const int code = sqlite3_step(reader->lookup);
    if (code != SQLITE_ROW)
        return code == SQLITE_DONE ? SQLITE_OK : code;
    reader->next = sqlite3_column_blob(reader->lookup, 0);
    if (!reader->next)
        return SQLITE_NOMEM;
    reader->end = reader->next + sqlite3_column_bytes(reader->lookup, 0);
    return SQLITE_OK;
}

static int reader_next(sqlite3_vtab_cursor *base)
{
    struct reader *reader = (struct reader *)base;
    const int code = reader->next == reader->end ? refill(reader) : SQLITE_OK;
    reader->row = reader->next == reader->end ? NULL : reader->next;
    if (reader->row)
        reader->next = sql_row_split(reader->row, reader->columns, reader->cells);
    return code;
}

/* Keys that share a hash do no harm, as SQLite checks each row. */
static void bind_key(sqlite3_stmt *statement, const GString *key)
{
    sqlite3_bind_int64(statement, 1, (sqlite3_int64)secret_hash(key->str, key->len));
}

struct copying {
    const struct sql_plan *plan;
    sqlite3_stmt *insert;
    GString *key;
    int code;
};

static enum visit copy_row(const GString *row, void *context, GError **error G_GNUC_UNUSED)
{
    struct copying *copying = context;
    sql_plan_row_key(copying->plan, row->str, copying->key);
    bind_key(copying->insert, copying->key);
    sqlite3_bind_blob64(copying->insert, 2, row->str, row->len, SQLITE_STATIC);
    sqlite3_step(copying->insert);
    copying->code = sqlite3_reset(copying->insert);
    return copying->code == SQLITE_OK ? VISIT_NEXT : VISIT_STOP;
}

static int copy_rows(struct reader *reader, struct access *access, sqlite3_value **values)
{
    struct sql_env *env = reader->table->env;
    g_autoptr(GString) key = g_string_new(NULL);
    struct copying copying = { .plan = &access->plan, .key = key };
    struct sql_scan scan = { .table = reader->table->shape,
                             .history = env->history,
                             .visit = copy_row,
                             .context = &copying };
    copying.code = sqlite3_prepare_v2(access->copy, "INSERT INTO copy VALUES (?, ?)", -1,
                                      &copying.insert, NULL);
    if (copying.code == SQLITE_OK &&
        sql_plan_request(&access->plan, scan.table, values, true, &reader->texts, &scan.request) &&
        !scan.table->scan(&scan, &env->error))
        copying.code = SQLITE_ERROR;
    sqlite3_finalize(copying.insert);
    return copying.code;
}

static int make_copy(struct reader *reader, struct access *access, sqlite3_value **values)
{
    int code = sql_open_scratch(reader->table->env, &access->copy);
    /* The transaction stays open: a commit would gain nothing, and each look-up would start one. */
    if (code == SQLITE_OK)
        code = sqlite3_exec(access->copy, "BEGIN; CREATE TEMP TABLE copy (hash, cells)", NULL, NULL,
                            NULL);
    if (code == SQLITE_OK)
        code = copy_rows(reader, access, values);
    if (code == SQLITE_OK)
        code = sqlite3_exec(access->copy, "CREATE INDEX by_hash ON copy (hash)", NULL, NULL, NULL);
    return code;
}

static int start_lookup(struct reader *reader, struct access *access, sqlite3_value **values)
{
    int code = access->copy ? SQLITE_OK : make_copy(reader, access, values);
    if (code == SQLITE_OK)
        code =
            sqlite3_prepare_v2(access->copy, "SELECT cells FROM copy WHERE hash = ? ORDER BY rowid",
                               -1, &reader->lookup, NULL);
    if (code == SQLITE_OK)
        bind_key(reader->lookup, reader->key);
    return code;
}

static int reader_start(sqlite3_vtab_cursor *base, int number, const char *names G_GNUC_UNUSED,
                        int count G_GNUC_UNUSED, sqlite3_value **values)
{
    struct reader *reader = (struct reader *)base;
    struct sql_env *env = reader->table->env;
    struct access *access = reader->table->accesses->pdata[number];
    struct sql_scan scan = { .table = reader->table->shape, .history = env->history };
    reader_reset(reader);
    reader->columns = access->plan.columns;
    if (!sql_plan_request(&access->plan, scan.table, values, false, &reader->texts, &scan.request))
        return SQLITE_OK;

    int code = SQLITE_OK;
    if (access->scans == SCANS_BEFORE_COPY &&
        sql_plan_wanted_key(&access->plan, scan.table, values, reader->key)) {
        code = start_lookup(reader, access, values);
    } else {
        access->scans = MIN(access->scans + 1, SCANS_BEFORE_COPY);
        reader->feed = sql_feed_start(&scan, &env->error);
        code = reader->feed ? SQLITE_OK : SQLITE_ERROR;
    }
    return code == SQLITE_OK ? reader_next(base) : code;
}

static int reader_ended(sqlite3_vtab_cursor *base)
{
    return !((struct reader *)base)->row;
}

static int reader_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct reader *reader = (struct reader *)base;
    if (!(reader->columns & FIELD_BIT(column)))
        return SQLITE_INTERNAL;
    const char *cell = reader->cells[column];
    if (*cell == CELL_INTEGER)
        sqlite3_result_int64(result, sql_cell_integer(cell));
    else if (*cell == CELL_TEXT) /* NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's macro */
        sqlite3_result_text(result, cell + 1, -1, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int reader_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = sql_cell_integer(((struct reader *)base)->row);
    return SQLITE_OK;
}

int sql_create_tables(sqlite3 *db, struct sql_env *env)
{
    /* Without xCreate, each module is a table of its own name. */
    static const sqlite3_module module = {
        .xConnect = table_connect,
        .xDisconnect = table_disconnect,
        .xBestIndex = table_plan,
        .xOpen = reader_open,
        .xClose = reader_close,
        .xFilter = reader_start,
        .xNext = reader_next,
        .xEof = reader_ended,
        .xColumn = reader_column,
        .xRowid = reader_rowid,
    };
    int code = sql_collation_register(db);
    for (size_t i = 0; i < SQL_TABLE_COUNT && code == SQLITE_OK; i++)
        code = sqlite3_create_module(db, env->tables[i].name, &module, env);
    return code;
}

#include "query/sql/sql.h"

#include "base/suggest.h"
#include "query/sql/sql_module.h"

#include <unistd.h>

enum {
    HEAP_MIB_MAX = 160,
    VALUE_BYTES_MAX = 16 << 20,
};

struct sql {
    struct sql_env env;
    sqlite3 *db;
    sqlite3_stmt *statement;
    bool refused;
};

static bool only_reads(int action, const char *first, const char *second)
{
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return true;
    case SQLITE_FUNCTION:
        return sqlite3_stricmp(second, "load_extension") != 0 &&
               sqlite3_stricmp(second, "fts3_tokenizer") != 0;
    case SQLITE_PRAGMA:
        return sqlite3_stricmp(first, "table_info") == 0;
    case SQLITE_UPDATE:
        /* SQLite asks this as it declares a virtual table. A statement may not do it. */
        return g_str_equal(first, "sqlite_master");
    default:
        return false;
    }
}

static int authorise(void *context, int action, const char *first, const char *second,
                     const char *database G_GNUC_UNUSED, const char *view G_GNUC_UNUSED)
{
    struct sql *sql = context;
    if (only_reads(action, first, second))
        return SQLITE_OK;
    sql->refused = true;
    return SQLITE_DENY;
}

static bool refuse(GError **error)
{
    return fail(error, ERROR_USAGE, "sql only reads the log: use SELECT, or PRAGMA table_info");
}

/* A near name, and the columns of each table that the statement mentions. */
static char *hint_columns(const struct sql *sql, const char *text, const char *typed)
{
    const char *dot = strrchr(typed, '.');
    struct suggestion suggestion = { .typed = dot ? dot + 1 : typed };
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GString) lists = g_string_new(NULL);
    for (size_t i = 0; i < SQL_TABLE_COUNT; i++) {
        const struct sql_table *table = &sql->env.tables[i];
        if (!strstr(lower, table->name))
            continue;
        g_string_append_printf(lists, " (%s has", table->name);
        for (int j = 0; j < table->column_count; j++) {
            suggestion_offer(&suggestion, table->columns[j].name);
            g_string_append_printf(lists, "%s %s", j ? "," : "", table->columns[j].name);
        }
        g_string_append_c(lists, ')');
    }
    g_autofree char *near = suggestion_phrase(&suggestion);
    return g_strconcat(near, lists->str, NULL);
}

static char *hint_for(const struct sql *sql, const char *text, const char *message)
{
    static const char no_column[] = "no such column: ";
    if (g_str_has_prefix(message, no_column))
        return hint_columns(sql, text, message + strlen(no_column));
    if (g_str_has_prefix(message, "no such table"))
        return g_strdup("; the tables are events, actions and tasks");
    if (sqlite3_strlike("near \"index\"%", message, 0) == 0)
        return g_strdup("; index is a keyword, so write the column as \"index\" or [index]");
    return g_strdup("");
}

static bool explain(struct sql *sql, int code, const char *text, GError **error)
{
    if (sql->env.error) {
        g_propagate_error(error, g_steal_pointer(&sql->env.error));
        return false;
    }
    if (sql->refused)
        return refuse(error);
    if (code == SQLITE_NOMEM)
        return fail(error, ERROR_FAILED, "the statement needs more than %d MiB of memory%s",
                    HEAP_MIB_MAX,
                    sql->env.can_spill ? "" : ", and the log's folder takes no temporary files");
    const char *message = sqlite3_errmsg(sql->db);
    if (code != SQLITE_ERROR && code != SQLITE_TOOBIG && code != SQLITE_MISMATCH)
        return fail(error, ERROR_FAILED, "cannot run the statement: %s", message);
    g_autofree char *hint = hint_for(sql, text, message);
    return fail(error, ERROR_USAGE, "%s%s", message, hint);
}

static void set_temporary_folder(const char *folder)
{
    sqlite3_free(sqlite3_temp_directory);
    sqlite3_temp_directory = folder ? sqlite3_mprintf("%s", folder) : NULL;
}

static int open_database(struct sql *sql)
{
    const int code = sql_open_scratch(&sql->env, &sql->db);
    if (code != SQLITE_OK)
        return code;
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    /* Or a misspelt name in double quotes would be a string, and quietly match nothing. */
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_limit(sql->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(sql->db, SQLITE_LIMIT_LENGTH, VALUE_BYTES_MAX);
    sqlite3_set_authorizer(sql->db, authorise, sql);
    return sql_create_tables(sql->db, &sql->env);
}

static bool compile(struct sql *sql, const char *text, GError **error)
{
    const char *rest = NULL;
    int code = open_database(sql);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(sql->db, text, -1, &sql->statement, &rest);
    if (code != SQLITE_OK)
        return explain(sql, code, text, error);
    if (!sql->statement)
        return fail(error, ERROR_USAGE, "the statement is empty");
    if (!sqlite3_stmt_readonly(sql->statement) || sqlite3_column_count(sql->statement) == 0)
        return refuse(error);
    if (sqlite3_bind_parameter_count(sql->statement) > 0)
        return fail(error, ERROR_USAGE, "a parameter has no value; a text needs 'single quotes'");

    sqlite3_stmt *second = NULL;
    const bool alone = sqlite3_prepare_v2(sql->db, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return alone || fail(error, ERROR_USAGE, "give one statement at a time");
}

struct sql *sql_prepare(struct history *history, const char *folder, const char *text,
                        GError **error)
{
    g_autoptr(Sql) sql = g_new0(struct sql, 1);
    sql->env.history = history;
    /* SQLite would skip a folder that it cannot write, and use /var/tmp. */
    sql->env.can_spill = access(folder, W_OK | X_OK) == 0;
    sql_tables_describe(sql->env.tables);
    sqlite3_hard_heap_limit64((sqlite3_int64)HEAP_MIB_MAX << 20);
    set_temporary_folder(folder);
    return compile(sql, text, error) ? g_steal_pointer(&sql) : NULL;
}

void sql_free(struct sql *sql)
{
    if (!sql)
        return;
    sqlite3_finalize(sql->statement);
    sqlite3_close(sql->db);
    set_temporary_folder(NULL);
    sqlite3_hard_heap_limit64(0);
    g_clear_error(&sql->env.error);
    g_free(sql);
}

sqlite3_stmt *sql_statement(const struct sql *sql)
{
    return sql->statement;
}

bool sql_step(struct sql *sql, bool *has_row, GError **error)
{
    const int code = sqlite3_step(sql->statement);
    *has_row = code == SQLITE_ROW;
    return *has_row || code == SQLITE_DONE ||
           explain(sql, code, sqlite3_sql(sql->statement), error);
}

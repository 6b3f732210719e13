#include "store/catalog/sqlite_cipher.h"
#include "tests/support/unit.h"

#include <sqlite3.h>

static const char marker[] = "ann@example.com";

/* Whether a temporary file of SQLite's that this process has open holds the marker. */
static bool temporary_files_have_marker(void)
{
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    size_t total = 0;
    bool found = false;
    for (const char *name = NULL; (name = g_dir_read_name(descriptors)) != NULL;) {
        g_autofree char *path = g_build_filename("/proc/self/fd", name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        g_autofree char *content = NULL;
        size_t size = 0;
        if (!target || !strstr(target, "etilqs_") ||
            !g_file_get_contents(path, &content, &size, NULL))
            continue;
        total += size;
        found |= memmem(content, size, marker, strlen(marker)) != NULL;
    }
    assert_true(total > 100000);
    return found;
}

/* Spills a table, changes it in place, and sorts it. */
static bool spills_in_clear(const char *vfs)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE, vfs), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(db,
                     "PRAGMA temp_store = FILE; PRAGMA cache_size = 5; PRAGMA temp.cache_size = 5;"
                     "CREATE TEMP TABLE t AS WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT"
                     " n + 1 FROM c WHERE n < 49999) SELECT n * 7919 % 50000 AS n,"
                     " 'ann@example.com' AS who FROM c; UPDATE t SET n = n + 1",
                     NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_stmt *sorted = NULL;
    assert_int_equal(sqlite3_prepare_v2(db, "SELECT n, who FROM t ORDER BY n", -1, &sorted, NULL),
                     SQLITE_OK);
    bool in_clear = false;
    for (int expected = 1; expected <= 50000; expected++) {
        assert_int_equal(sqlite3_step(sorted), SQLITE_ROW);
        assert_int_equal(sqlite3_column_int(sorted, 0), expected);
        assert_string_equal(sqlite3_column_text(sorted, 1), marker);
        if (expected == 1)
            in_clear = temporary_files_have_marker();
    }
    sqlite3_finalize(sorted);
    sqlite3_close(db);
    return in_clear;
}

TEST(temporary_files_read_back_and_show_nothing)
{
    assert_true(spills_in_clear(NULL));
    assert_false(spills_in_clear(sqlite_cipher_vfs()));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(temporary_files_read_back_and_show_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

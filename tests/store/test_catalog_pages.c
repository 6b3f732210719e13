#include "store/catalog/catalog_pages.h"
#include "tests/support/unit.h"

enum {
    KEYS = 3000
};

struct table {
    sqlite3 *database;
    struct catalog_pages *pages;
};

static void run_sql(const struct table *table, const char *sql)
{
    assert_int_equal(sqlite3_exec(table->database, sql, NULL, NULL, NULL), SQLITE_OK);
}

static struct table open_table(void)
{
    struct table table = { 0 };
    assert_int_equal(sqlite3_open(":memory:", &table.database), SQLITE_OK);
    run_sql(&table, "CREATE TABLE ours" PAGE_COLUMNS ";CREATE TABLE theirs" PAGE_COLUMNS);
    table.pages = catalog_pages_new(table.database, "ours");
    return table;
}

static void close_table(struct table *table)
{
    catalog_pages_free(table->pages);
    assert_int_equal(sqlite3_close(table->database), SQLITE_OK);
}

static GString *key_for(int number)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%04d", number);
    return key;
}

/* Each value is as long as `sizes` says, and 0 there leaves the key out. */
static void merge(struct catalog_pages *pages, const size_t sizes[KEYS])
{
    g_autoptr(Sorter) sorter = sorter_new(SORTER_BYTES);
    for (int i = 0; i < KEYS; i++) {
        g_autoptr(GString) key = key_for(i);
        g_autofree char *value = g_strnfill(sizes[i], 'v');
        if (sizes[i] > 0)
            sorter_add(sorter, (struct pair){ bytes_of(key), { (uint8_t *)value, sizes[i] } });
    }
    assert_int_equal(catalog_pages_merge(pages, sorter), SQLITE_OK);
}

static void expect_from(struct catalog_pages *pages, int first, const size_t sizes[KEYS])
{
    g_autoptr(GString) from = key_for(first);
    struct pair pair;
    int result = catalog_pages_seek(pages, bytes_of(from), &pair);
    for (int i = first; i < KEYS; i++) {
        if (sizes[i] == 0)
            continue;
        g_autoptr(GString) key = key_for(i);
        assert_int_equal(result, SQLITE_ROW);
        assert_true(bytes_equal(pair.key, bytes_of(key)));
        assert_int_equal(pair.value.size, sizes[i]);
        result = catalog_pages_next(pages, &pair);
    }
    assert_int_equal(result, SQLITE_DONE);
    catalog_pages_end_read(pages);
}

TEST(merges_of_any_size_add_and_replace)
{
    struct table table = open_table();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t all[KEYS] = { 0 };
    for (int round = 0; round < 60; round++) {
        size_t added[KEYS] = { 0 };
        for (int left = round % 6 * round % 7 * 60 + 1; left > 0; left--) {
            const int i = g_rand_int_range(random, 0, KEYS);
            all[i] = added[i] = (size_t)g_rand_int_range(random, 1, left % 50 == 7 ? 20000 : 200);
        }
        merge(table.pages, added);
        expect_from(table.pages, 0, all);
        expect_from(table.pages, g_rand_int_range(random, 0, KEYS), all);
    }
    close_table(&table);
}

/* It would hide the pairs after it from a search, though its checksum is right. */
TEST(a_page_inside_another_is_damage)
{
    struct table table = open_table();
    struct catalog_pages *theirs = catalog_pages_new(table.database, "theirs");
    merge(table.pages, (size_t[KEYS]){ 1, 0, 1 });
    merge(theirs, (size_t[KEYS]){ 0, 1, 0 });
    catalog_pages_free(theirs);
    run_sql(&table, "INSERT INTO ours SELECT * FROM theirs");
    struct pair pair;
    int result = catalog_pages_seek(table.pages, (struct bytes){ (const uint8_t *)"", 0 }, &pair);
    while (result == SQLITE_ROW)
        result = catalog_pages_next(table.pages, &pair);
    assert_int_equal(result, SQLITE_CORRUPT);
    close_table(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_of_any_size_add_and_replace),
        cmocka_unit_test(a_page_inside_another_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

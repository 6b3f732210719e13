#include "store/catalog/catalog_pages.h"
#include "tests/support/unit.h"

enum {
    KEYS = 3000
};

struct fixture {
    sqlite3 *database;
    struct catalog_pages *pages;
};

static void run_sql(const struct fixture *fixture, const char *sql)
{
    assert_int_equal(sqlite3_exec(fixture->database, sql, NULL, NULL, NULL), SQLITE_OK);
}

static struct fixture open_fixture(void)
{
    struct fixture fixture = { 0 };
    assert_int_equal(sqlite3_open(":memory:", &fixture.database), SQLITE_OK);
    run_sql(&fixture, "CREATE TABLE ours" PAGE_COLUMNS ";CREATE TABLE theirs" PAGE_COLUMNS);
    fixture.pages = catalog_pages_new(fixture.database, "ours");
    return fixture;
}

static void close_fixture(struct fixture *fixture)
{
    catalog_pages_free(fixture->pages);
    assert_int_equal(sqlite3_close(fixture->database), SQLITE_OK);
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
    struct fixture fixture = open_fixture();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t all[KEYS] = { 0 };
    for (int round = 0; round < 60; round++) {
        size_t added[KEYS] = { 0 };
        for (int left = round % 6 * round % 7 * 60 + 1; left > 0; left--) {
            const int i = g_rand_int_range(random, 0, KEYS);
            all[i] = added[i] = (size_t)g_rand_int_range(random, 1, left % 50 == 7 ? 20000 : 200);
        }
        merge(fixture.pages, added);
        expect_from(fixture.pages, 0, all);
        expect_from(fixture.pages, g_rand_int_range(random, 0, KEYS), all);
    }
    close_fixture(&fixture);
}

/* It would hide the pairs after it from a search, though its checksum is right. */
TEST(a_page_inside_another_is_damage)
{
    struct fixture fixture = open_fixture();
    struct catalog_pages *theirs = catalog_pages_new(fixture.database, "theirs");
    merge(fixture.pages, (size_t[KEYS]){ 1, 0, 1 });
    merge(theirs, (size_t[KEYS]){ 0, 1, 0 });
    catalog_pages_free(theirs);
    run_sql(&fixture, "INSERT INTO ours SELECT * FROM theirs");
    struct pair pair;
    int result = catalog_pages_seek(fixture.pages, (struct bytes){ (const uint8_t *)"", 0 }, &pair);
    while (result == SQLITE_ROW)
        result = catalog_pages_next(fixture.pages, &pair);
    assert_int_equal(result, SQLITE_CORRUPT);
    close_fixture(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_of_any_size_add_and_replace),
        cmocka_unit_test(a_page_inside_another_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

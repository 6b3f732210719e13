#include "store/catalog/catalog.h"
#include "tests/support/unit.h"

#include <glib/gstdio.h>
#include <sqlite3.h>
#include <sys/fsuid.h>
#include <unistd.h>

enum {
    NOBODY = 65534,
    PAGE_BYTES = 8192, /* of the file; a page fills from its end */
};

static struct store *open_log(const char *folder)
{
    struct store *store = NULL;
    assert_ok(store = store_open(folder, STORE_WRITE, &error));
    return store;
}

static struct snapshot *take_snapshot(struct store *store)
{
    struct snapshot *snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    return snapshot;
}

/* Appends a record for each of the names, which are split at spaces. */
static void append(struct store *store, enum kind kind, enum component component, const char *names)
{
    g_autoptr(Batch) batch = batch_new();
    g_auto(GStrv) list = g_strsplit(names, " ", 0);
    for (GStrv name = list; *name; name++) {
        struct event event;
        event_init_log(&event, kind);
        event_set_number(&event, FIELD_COMPONENT, component);
        event_set_text(&event, FIELD_TASK, *name);
        event_set_text(&event, FIELD_CREDENTIAL, *name);
        batch_add(batch, &event);
    }
    assert_ok(store_append(store, &batch, 1, &error));
}

static void start(struct store *store, const char *tasks)
{
    append(store, KIND_TASK_START, COMPONENT_BROKER, tasks);
}

static enum visit list_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(context, "%s@%d ", event_text(record, FIELD_TASK),
                           (int)event_index(record));
    return VISIT_NEXT;
}

static void expect(struct snapshot *snapshot, enum catalog_section section, const char *name,
                   const char *list)
{
    g_autoptr(Catalog) catalog = NULL;
    g_autoptr(GString) found = g_string_new(NULL);
    assert_ok(catalog = catalog_open(snapshot, &error));
    assert_ok(catalog_find(catalog, section, name, list_record, found, &error));
    assert_string_equal(found->str, list);
}

static void expect_starts(struct store *store, const char *list)
{
    g_autoptr(Snapshot) snapshot = take_snapshot(store);
    expect(snapshot, CATALOG_STARTS, NULL, list);
}

static char *catalog_path(const struct store *store)
{
    return g_build_filename(store_folder(store), "catalog.sqlite", NULL);
}

/* Runs SQL on the catalog's file, and leaves the connection open. */
static sqlite3 *run_sql(const struct store *store, const char *sql)
{
    g_autofree char *path = catalog_path(store);
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    return database;
}

static void copy_folder(const char *from, const char *to)
{
    g_autoptr(GDir) folder = g_dir_open(from, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *source = g_build_filename(from, name, NULL);
        g_autofree char *target = g_build_filename(to, name, NULL);
        g_autofree char *bytes = NULL;
        size_t size = 0;
        assert_ok(g_file_get_contents(source, &bytes, &size, &error));
        assert_ok(g_file_set_contents(target, bytes, (gssize)size, &error));
    }
}

static void move_catalog(const struct store *from, const struct store *to)
{
    g_autofree char *source = catalog_path(from);
    g_autofree char *target = catalog_path(to);
    assert_int_equal(g_rename(source, target), 0);
}

TEST(records_are_found_by_catalog_section_and_whole_name)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    expect_starts(store, "");
    start(store, "b ab a b");
    append(store, KIND_TASK_START, COMPONENT_MODEL, "a");
    append(store, KIND_CREDENTIAL, COMPONENT_BROKER, "a");
    append(store, KIND_LOG_REJECT, COMPONENT_LOG, "r");
    append(store, KIND_ACTION, COMPONENT_HARNESS, "a");

    g_autoptr(Snapshot) snapshot = take_snapshot(store);
    expect(snapshot, CATALOG_STARTS, NULL, "a@2 ab@1 b@0 b@3 ");
    expect(snapshot, CATALOG_STARTS, "a", "a@2 ");
    expect(snapshot, CATALOG_STARTS, "c", "");
    expect(snapshot, CATALOG_CREDENTIALS, "a", "a@5 ");
    expect(snapshot, CATALOG_ADMIN_RECORDS, "log.reject", "r@6 ");

    g_autofree char *path = catalog_path(store);
    GStatBuf file;
    assert_int_equal(g_stat(path, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
}

TEST(a_catalog_that_is_ahead_answers_as_of_the_snapshot)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    start(store, "a");
    g_autoptr(Snapshot) earlier = take_snapshot(store);
    start(store, "a");
    expect_starts(store, "a@0 a@1 ");
    sqlite3_close(run_sql(store, "PRAGMA application_id = 7"));
    expect(earlier, CATALOG_STARTS, "a", "a@0 ");

    /* A file that was rebuilt would have lost that id. */
    sqlite3 *database = run_sql(store, "");
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(database, "PRAGMA application_id", -1, &query, NULL);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    assert_int_equal(sqlite3_column_int(query, 0), 7);
    sqlite3_finalize(query);
    sqlite3_close(database);
}

TEST(the_catalog_of_another_or_a_diverged_log_is_not_believed)
{
    const char *original = scratch_folder();
    const char *backup = scratch_folder();
    g_autoptr(Store) store = open_log(original);
    start(store, "a");
    store_close(store);
    copy_folder(original, backup);
    store = open_log(original);
    g_autoptr(Store) restored = open_log(backup);

    start(store, "lost");
    expect_starts(store, "a@0 lost@1 ");
    move_catalog(store, restored);
    expect_starts(restored, "a@0 ");

    start(restored, "new");
    expect_starts(store, "a@0 lost@1 ");
    move_catalog(store, restored);
    expect_starts(restored, "a@0 new@1 ");

    g_autoptr(Store) stranger = open_log(scratch_folder());
    start(stranger, "x y");
    move_catalog(restored, stranger);
    expect_starts(stranger, "x@0 y@1 ");
}

TEST(a_changed_row_mark_or_version_is_rebuilt)
{
    static const char *const changes[] = {
        "UPDATE shelved SET row = zeroblob(8)",
        "UPDATE shelved SET key = x'0063' WHERE key = x'0061000000000000000000'",
        "UPDATE mark SET size = 1",
        "DELETE FROM mark",
        "DROP TABLE shelved",
        "DELETE FROM shelved; PRAGMA user_version = 1000",
    };
    g_autoptr(Store) store = open_log(scratch_folder());
    start(store, "a b");
    g_autoptr(Snapshot) snapshot = take_snapshot(store);
    expect(snapshot, CATALOG_STARTS, "b", "b@1 ");
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        sqlite3_close(run_sql(store, changes[i]));
        expect(snapshot, CATALOG_STARTS, "b", "b@1 ");
    }
    g_autofree char *path = catalog_path(store);
    assert_ok(g_file_set_contents(path, "not a database", -1, &error));
    expect_starts(store, "a@0 b@1 ");
}

TEST(no_flipped_byte_of_a_key_or_row_changes_an_answer)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    start(store, "a b c");
    g_autoptr(Snapshot) snapshot = take_snapshot(store);
    expect(snapshot, CATALOG_STARTS, "b", "b@1 ");

    g_autofree char *path = catalog_path(store);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_ok(g_file_get_contents(path, &bytes, &size, &error));
    /* The catalog page's key is in the index, and in the table before its row and checksum. */
    static const char first_key[11] = "\0a";
    size_t places = 0;
    for (char *key = bytes; (key = memmem(key, size - (size_t)(key - bytes), first_key, 11));
         key++, places++)
        for (char *byte = key; (byte - bytes) % PAGE_BYTES != 0; byte++) {
            *byte ^= 2;
            assert_ok(g_file_set_contents(path, bytes, (gssize)size, &error));
            expect(snapshot, CATALOG_STARTS, "b", "b@1 ");
            *byte ^= 2;
        }
    assert_true(places >= 2);
}

TEST(a_reader_does_not_wait_for_a_writer)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    start(store, "a c");
    expect_starts(store, "a@0 c@1 ");
    start(store, "b a");
    sqlite3 *writer = run_sql(store, "BEGIN IMMEDIATE");
    expect_starts(store, "a@0 a@3 b@2 c@1 ");
    sqlite3_close(writer);
}

static bool a_start_may_have(struct store *store, enum field_id id)
{
    g_autoptr(Snapshot) snapshot = take_snapshot(store);
    g_autoptr(Catalog) catalog = NULL;
    field_set any = 0;
    assert_ok(catalog = catalog_open(snapshot, &error));
    assert_ok(catalog_start_fields(catalog, &any, &error));
    return (any & FIELD_BIT(id)) != 0;
}

TEST(the_fields_of_starts_are_known_from_the_file_and_the_overlay)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    append(store, KIND_CREDENTIAL, COMPONENT_BROKER, "a");
    assert_false(a_start_may_have(store, FIELD_CREDENTIAL));
    start(store, "a");
    sqlite3 *writer = run_sql(store, "BEGIN IMMEDIATE");
    assert_true(a_start_may_have(store, FIELD_CREDENTIAL));
    sqlite3_close(writer);
    assert_true(a_start_may_have(store, FIELD_CREDENTIAL));
    start(store, "b");
    assert_true(a_start_may_have(store, FIELD_CREDENTIAL));
    assert_false(a_start_may_have(store, FIELD_TENANT));
}

TEST(a_read_only_folder_is_answered_in_memory)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    start(store, "b a");
    g_autoptr(Snapshot) snapshot = take_snapshot(store);
    assert_int_equal(g_chmod(store_folder(store), 0555), 0);
    setfsuid(NOBODY); /* modes do not bind root; for anyone else this does nothing */
    expect(snapshot, CATALOG_STARTS, NULL, "a@1 b@0 ");
    setfsuid(geteuid());
    assert_int_equal(g_chmod(store_folder(store), 0700), 0);
    g_autofree char *path = catalog_path(store);
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

struct nested {
    struct catalog *catalog;
    GString *found;
};

static enum visit find_again(struct event *record, void *context, GError **error)
{
    struct nested *nested = context;
    return catalog_find(nested->catalog, CATALOG_STARTS, event_text(record, FIELD_TASK),
                        list_record, nested->found, error)
               ? VISIT_NEXT
               : VISIT_FAIL;
}

TEST(a_long_search_survives_nested_ones_and_damage_half_way)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 0; i < 6000; i++) {
        g_string_append_printf(names, "%04d ", i);
        g_string_append_printf(expected, "%04d@%d ", i, i);
    }
    start(store, names->str);
    expect_starts(store, expected->str);
    sqlite3_close(run_sql(store, "UPDATE shelved SET checksum = 0 WHERE key > x'0035'"));

    g_autoptr(Snapshot) snapshot = take_snapshot(store);
    g_autoptr(Catalog) catalog = NULL;
    assert_ok(catalog = catalog_open(snapshot, &error));
    struct nested nested = { catalog, g_string_truncate(names, 0) };
    assert_ok(catalog_find(catalog, CATALOG_STARTS, NULL, find_again, &nested, &error));
    assert_string_equal(nested.found->str, expected->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_found_by_catalog_section_and_whole_name),
        cmocka_unit_test(a_catalog_that_is_ahead_answers_as_of_the_snapshot),
        cmocka_unit_test(the_catalog_of_another_or_a_diverged_log_is_not_believed),
        cmocka_unit_test(a_changed_row_mark_or_version_is_rebuilt),
        cmocka_unit_test(no_flipped_byte_of_a_key_or_row_changes_an_answer),
        cmocka_unit_test(a_reader_does_not_wait_for_a_writer),
        cmocka_unit_test(the_fields_of_starts_are_known_from_the_file_and_the_overlay),
        cmocka_unit_test(a_read_only_folder_is_answered_in_memory),
        cmocka_unit_test(a_long_search_survives_nested_ones_and_damage_half_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

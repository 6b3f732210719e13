#include "store/db/folder.h"
#include "store/db/layout.h"
#include "tests/support/records.h"
#include "tests/support/unit.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct store *open_log(const char *folder)
{
    struct store *store = NULL;
    assert_ok(store = store_open(folder, STORE_WRITE, &error));
    return store;
}

static struct event action_at(int64_t time, const char *id)
{
    struct event event;
    event_init(&event);
    event_set_number(&event, FIELD_TIME, time);
    event_set_number(&event, FIELD_KIND, KIND_ACTION);
    event_set_number(&event, FIELD_COMPONENT, COMPONENT_HARNESS);
    event_set_text(&event, FIELD_ID, id);
    return event;
}

/* Event n has seq n, and belongs to task n / 1000. */
static size_t append_numbered(struct store *store, int64_t first, int64_t count)
{
    g_autoptr(Batch) batch = batch_new();
    for (int64_t number = first; number < first + count; number++) {
        char task[32];
        g_snprintf(task, sizeof task, "task-%d", (int)(number / 1000));
        struct event event = action_at(number, NULL);
        event_set_number(&event, FIELD_SEQ, number);
        event_set_text(&event, FIELD_TASK, task);
        batch_add(batch, &event);
    }
    return append_and_reset(store, batch);
}

static enum visit keep_if_selected(struct event *record, void *context,
                                   GError **error G_GNUC_UNUSED)
{
    const struct selection *selection = ((void **)context)[0];
    size_t *count = ((void **)context)[1];
    *count += selection_matches(selection, record);
    return VISIT_NEXT;
}

static size_t count_by_reading_everything(struct store *store, struct selection *selection)
{
    g_autoptr(Snapshot) snapshot = NULL;
    assert_ok(snapshot = snapshot_new(store, &error));
    g_auto(Selection) everything;
    selection_init(&everything);
    size_t count = 0;
    void *context[] = { selection, &count };
    assert_ok(snapshot_scan(snapshot, &everything, keep_if_selected, context, &error));
    return count;
}

TEST(a_selection_finds_what_reading_everything_finds)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(Batch) batch = batch_new();
    g_auto(Arena) arena = { 0 };
    struct event event;
    for (int i = 0; i < 3 * BLOCK_RECORDS + 500; i++) {
        random_event(random, &arena, &event);
        batch_add(batch, &event);
        if (g_rand_int_range(random, 0, 1500) == 0)
            append_and_reset(store, batch);
    }
    append_and_reset(store, batch);
    assert_int_equal(assert_log_is_sound(store), 3 * BLOCK_RECORDS + 500);

    size_t found = 0;
    for (int round = 0; round < 25; round++) {
        g_auto(Selection) selection;
        selection_init(&selection);
        random_event(random, &arena, &event);
        struct clause *clause = selection_add_clause(&selection);
        FOR_EACH_FIELD(id, event.present)
            if (id == FIELD_TASK || id == FIELD_PRINCIPAL || id == FIELD_OPERATION)
                clause_add_text(clause, id, event_text(&event, id));
        if (round % 2 == 0)
            clause_add_choice(selection_add_clause(&selection), FIELD_KIND, event_kind(&event));
        if (round % 3 == 0)
            selection.since = event_time(&event);
        selection.first = (uint64_t)g_rand_int_range(random, 0, 5000);
        g_autoptr(GPtrArray) texts = scan_texts(store, &selection);
        assert_int_equal(texts->len, count_by_reading_everything(store, &selection));
        found += texts->len;
    }
    assert_true(found > 20);
}

TEST(sealing_changes_no_record)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    g_auto(Selection) first_ten;
    selection_init(&first_ten);
    first_ten.end = 10;
    append_numbered(store, 0, 10);
    g_autoptr(GPtrArray) in_tail = scan_texts(store, &first_ten);
    append_numbered(store, 10, BLOCK_RECORDS);
    g_autoptr(GPtrArray) in_block = scan_texts(store, &first_ten);
    assert_int_equal(in_block->len, 10);
    for (guint i = 0; i < 10; i++)
        assert_string_equal(in_tail->pdata[i], in_block->pdata[i]);
}

TEST(the_index_finds_tasks_before_and_after_its_runs_merge)
{
    g_autoptr(Store) store = open_log(scratch_folder());
    append_numbered(store, 0, (int64_t)66 * BLOCK_RECORDS);
    static const char *const tasks[] = { "task-0", "task-4", "task-262", "task-269" };
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++) {
        g_auto(Selection) selection;
        selection_init(&selection);
        clause_add_text(selection_add_clause(&selection), FIELD_TASK, tasks[i]);
        g_autoptr(GPtrArray) texts = scan_texts(store, &selection);
        assert_int_equal(texts->len, 1000);
    }
}

TEST(a_resent_event_is_a_duplicate_wherever_the_original_lies)
{
    const char *folder = scratch_folder();
    struct store *first = open_log(folder);
    assert_int_equal(append_numbered(first, 0, 9000), 9000);
    assert_int_equal(append_numbered(first, 4000, 5010), 10);
    store_close(first);
    g_autoptr(Store) second = open_log(folder);
    assert_int_equal(append_numbered(second, 0, 9020), 10);
    assert_int_equal(assert_log_is_sound(second), 9020);
}

/* Whether the second is stored after the first: in one commit and in two, which must agree. */
static bool both_are_stored(const struct event *first, const struct event *second)
{
    size_t stored[2] = { 0, 0 };
    for (size_t apart = 0; apart < 2; apart++) {
        g_autoptr(Store) store = open_log(scratch_folder());
        g_autoptr(Batch) batch = batch_new();
        batch_add(batch, first);
        if (apart)
            stored[apart] += append_and_reset(store, batch);
        batch_add(batch, second);
        stored[apart] += append_and_reset(store, batch);
    }
    assert_int_equal(stored[0], stored[1]);
    return stored[0] == 2;
}

static struct event sent_as(const char *sender, const char *source)
{
    struct event event = action_at(1, "e1");
    event_set_text(&event, FIELD_SENDER, sender);
    event_set_text(&event, FIELD_SOURCE, source);
    return event;
}

TEST(deduplication_ignores_only_a_defaulted_source)
{
    static const struct {
        const char *first_sender, *first_source, *second_sender, *second_source;
        bool both;
    } cases[] = {
        { NULL, NULL, NULL, NULL, false },      { NULL, NULL, "token", NULL, false },
        { "a", NULL, "b", NULL, true },         { "a", "s", "b", "s", false },
        { NULL, NULL, NULL, "harness", false }, { NULL, "harness", NULL, NULL, false },
        { NULL, "s", NULL, "t", true },         { "a", "a", "b", "b", true },
        { NULL, "s", NULL, NULL, true },        { "a", NULL, "a", NULL, false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct event first = sent_as(cases[i].first_sender, cases[i].first_source);
        const struct event second = sent_as(cases[i].second_sender, cases[i].second_source);
        assert_int_equal(both_are_stored(&first, &second), cases[i].both);
    }
}

TEST(a_reused_id_and_an_event_without_one_are_new)
{
    const struct event anonymous = action_at(1, NULL);
    assert_true(both_are_stored(&anonymous, &anonymous));
    const struct event first = action_at(1, "e1");
    struct event other = first;
    event_set_text(&other, FIELD_OPERATION, "delete");
    assert_true(both_are_stored(&first, &other));
}

TEST(large_records_seal_early)
{
    enum {
        SIZE = 1 << 20
    };
    g_autoptr(Store) store = open_log(scratch_folder());
    g_autoptr(Batch) batch = batch_new();
    g_autofree char *list = g_strnfill(SIZE, 'g');
    list[SIZE - 1] = '\0';
    for (int64_t time = 0; time < 20; time++) {
        struct event event = action_at(time, "big");
        event_set(&event, FIELD_GRANTS, (struct value){ .text = list, .size = SIZE });
        batch_add(batch, &event);
    }
    assert_int_equal(append_and_reset(store, batch), 20);
    append_numbered(store, 100, BLOCK_RECORDS);
    assert_int_equal(assert_log_is_sound(store), 20 + BLOCK_RECORDS);
}

/* I1, with writers that also race to create the log and send overlapping events. */
TEST(many_processes_write_one_chain)
{
    enum {
        WRITERS = 4,
        COMMITS = 12,
        EACH = 300,
    };
    const char *folder = scratch_folder();
    pid_t writers[WRITERS];
    for (int64_t writer = 0; writer < WRITERS; writer++) {
        writers[writer] = fork();
        if (writers[writer] != 0)
            continue;
        struct store *store = open_log(folder);
        for (int64_t commit = 0; commit < COMMITS; commit++)
            append_numbered(store, (commit * WRITERS + writer) * EACH, (int64_t)2 * EACH);
        assert_log_is_sound(store);
        _exit(0);
    }
    for (size_t writer = 0; writer < WRITERS; writer++) {
        int status = -1;
        assert_int_equal(waitpid(writers[writer], &status, 0), writers[writer]);
        assert_int_equal(status, 0);
    }
    g_autoptr(Store) store = open_log(folder);
    assert_int_equal(assert_log_is_sound(store), (WRITERS * COMMITS + 1) * EACH);
}

TEST(an_older_database_is_refused_for_reading_and_writing)
{
    const char *folder = scratch_folder();
    g_autofree char *path = g_build_filename(folder, DATABASE_FILE, NULL);
    g_autofree char *older = NULL;
    gsize size = 0;
    struct store *store = open_log(folder);
    append_numbered(store, 0, 5);
    assert_ok(g_file_get_contents(path, &older, &size, &error));
    append_numbered(store, 5, 5);
    store_close(store);

    assert_ok(g_file_set_contents(path, older, (gssize)size, &error));
    store = open_log(folder);
    const struct event event = action_at(1, "e1");
    assert_fails(snapshot_new(store, &error), "rolled back");
    assert_fails(append_one(store, &event, &error), "rolled back");
    store_close(store);

    assert_int_equal(truncate(path, (off_t)size / 2), 0);
    assert_fails(store_open(folder, STORE_READ, &error), "cut short");
    assert_int_equal(truncate(path, 0), 0);
    assert_fails(store_open(folder, STORE_WRITE, &error), "missing or empty");
}

TEST(a_newer_format_is_named)
{
    g_autofree struct head *head = g_new0(struct head, 1);
    g_autoptr(GString) bytes = g_string_new(NULL);
    head_encode(bytes, head);
    assert_ok(head_decode(bytes_of(bytes), head, &error));
    bytes->str[0] = FORMAT_VERSION + 1;
    assert_fails(head_decode(bytes_of(bytes), head, &error), "use a newer aalog");
}

TEST(files_are_private_whatever_the_umask)
{
    g_autofree char *folder = g_build_filename(scratch_folder(), "log", NULL);
    const mode_t usual = umask(0);
    g_autoptr(Store) store = open_log(folder);
    append_numbered(store, 0, 1);
    umask(usual);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = "."; name; name = g_dir_read_name(entries)) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat file;
        assert_int_equal(stat(path, &file), 0);
        assert_int_equal(file.st_mode & 077, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_selection_finds_what_reading_everything_finds),
        cmocka_unit_test(sealing_changes_no_record),
        cmocka_unit_test(the_index_finds_tasks_before_and_after_its_runs_merge),
        cmocka_unit_test(a_resent_event_is_a_duplicate_wherever_the_original_lies),
        cmocka_unit_test(deduplication_ignores_only_a_defaulted_source),
        cmocka_unit_test(a_reused_id_and_an_event_without_one_are_new),
        cmocka_unit_test(large_records_seal_early),
        cmocka_unit_test(many_processes_write_one_chain),
        cmocka_unit_test(an_older_database_is_refused_for_reading_and_writing),
        cmocka_unit_test(a_newer_format_is_named),
        cmocka_unit_test(files_are_private_whatever_the_umask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

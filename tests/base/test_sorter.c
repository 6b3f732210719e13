/* Tests the external sort and its encrypted temporary files. */
#include "base/scratch.h"
#include "base/sorter.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PAIRS = 20000
};

/* Short keys of few letters, so that many are equal or a prefix of another. */
static GString *key_for(uint64_t number)
{
    GString *key = g_string_new(NULL);
    for (uint64_t bits = number * 2654435761U % 4099, left = number % 13; left > 0;
         left--, bits /= 2)
        put_u8(key, bits % 2 ? 0xff : 0);
    return key;
}

static void add_numbered(struct sorter *sorter)
{
    for (uint64_t number = 0; number < PAIRS; number++) {
        g_autoptr(GString) key = key_for(number);
        g_autoptr(GString) value = g_string_new(NULL);
        put_varint(value, number);
        put_bytes(value, key->str, key->len);
        sorter_add(sorter, (struct pair){ bytes_of(key), bytes_of(value) });
    }
}

static void expect_sorted_and_stable(struct sorter *sorter)
{
    size_t count = 0;
    uint64_t last = 0;
    for (struct pair pair; sorter_next(sorter, &pair); count++) {
        struct cursor in = cursor_over(pair.value);
        const uint64_t number = cursor_varint(&in);
        g_autoptr(GString) key = key_for(number);
        g_autoptr(GString) last_key = key_for(last);
        assert_true(bytes_equal(pair.key, bytes_of(key)));
        assert_true(bytes_equal(pair.key, cursor_bytes(&in, in.left)));
        const int order = key_compare(bytes_of(last_key), pair.key);
        assert_true(count == 0 || order < 0 || (order == 0 && last < number));
        last = number;
    }
    assert_ok(sorter_check(sorter, &error));
    assert_int_equal(count, PAIRS);
}

static void expect_sorting_within(size_t budget)
{
    g_autoptr(Sorter) sorter = sorter_new(budget);
    add_numbered(sorter);
    expect_sorted_and_stable(sorter);
    sorter_rewind(sorter);
    struct pair first;
    assert_true(sorter_next(sorter, &first));
    sorter_rewind(sorter);
    expect_sorted_and_stable(sorter);
}

TEST(any_budget_gives_the_same_order)
{
    g_setenv("TMPDIR", scratch_folder(), true);
    for (size_t budget = 0; budget < SORTER_BYTES; budget = 20 * budget + 400)
        expect_sorting_within(budget);
    g_autoptr(Sorter) empty = sorter_new(0);
    struct pair pair;
    assert_false(sorter_next(empty, &pair));
}

TEST(without_disk_space_it_sorts_in_memory)
{
    g_autofree char *missing = g_build_filename(scratch_folder(), "missing", NULL);
    g_autofree char *present = g_path_get_dirname(missing);
    g_setenv("TMPDIR", missing, true);
    expect_sorting_within(1000);

    g_setenv("TMPDIR", present, true);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100000, usual.rlim_max }), 0);
    g_autoptr(Sorter) sorter = sorter_new(30000);
    add_numbered(sorter);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    expect_sorted_and_stable(sorter);
}

TEST(a_scratch_file_has_no_name_and_nothing_in_clear)
{
    const char *folder = scratch_folder();
    g_setenv("TMPDIR", folder, true);
    const int file = scratch_open_plain(); /* to learn the next descriptor */
    close(file);
    g_autoptr(Scratch) scratch = scratch_open();
    for (int i = 0; i < 2; i++) {
        g_autoptr(GString) chunk = g_string_new("alice@example.com");
        assert_true(scratch_append(scratch, chunk));
    }
    char stored[50];
    assert_int_equal(pread(file, stored, sizeof stored, 0), scratch_end(scratch));
    assert_null(memmem(stored, sizeof stored, "alice", 5));
    assert_memory_not_equal(stored, stored + 25, 25);
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    assert_null(g_dir_read_name(names));

    uint64_t offset = 25;
    g_autoptr(GString) chunk = g_string_new(NULL);
    assert_ok(scratch_read(scratch, &offset, chunk, &error));
    assert_string_equal(chunk->str, "alice@example.com");
    assert_fails(scratch_read(scratch, &offset, chunk, &error), "temporary file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_budget_gives_the_same_order),
        cmocka_unit_test(without_disk_space_it_sorts_in_memory),
        cmocka_unit_test(a_scratch_file_has_no_name_and_nothing_in_clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

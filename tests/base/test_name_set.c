/* Tests base/name_set.h, on the heap and in a mapped file. */
#include "base/name_set.h"
#include "tests/support/unit.h"

#include <malloc.h>

enum {
    NAMES = 1000000
};

static size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void fill_and_check(struct name_set *set)
{
    char name[16];
    for (int i = 0; i < NAMES; i++) {
        g_snprintf(name, sizeof name, "%d", i);
        assert_true(name_set_add(set, name, i % 2 ? "odd" : NULL));
    }
    for (int i = 0; i < NAMES; i += 7) {
        g_snprintf(name, sizeof name, "%d", i);
        assert_int_equal(name_set_has(set, name, "odd"), i % 2);
        assert_false(name_set_add(set, name, i % 2 ? "odd" : NULL));
    }
}

TEST(a_large_set_leaves_the_heap_if_there_is_a_disk)
{
    const char *folder = scratch_folder();
    g_setenv("TMPDIR", folder, true);
    const size_t before = heap_bytes();
    g_autoptr(NameSet) mapped = name_set_new();
    fill_and_check(mapped);
    assert_true(heap_bytes() < before + NAMES);

    g_autofree char *missing = g_build_filename(folder, "missing", NULL);
    g_setenv("TMPDIR", missing, true);
    g_autoptr(NameSet) held = name_set_new();
    fill_and_check(held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_set_leaves_the_heap_if_there_is_a_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

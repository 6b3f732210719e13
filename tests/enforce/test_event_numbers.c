#include "enforce/event_numbers.h"
#include "event/event_order.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct number {
    char counter[32];
    int64_t seq;
};

static struct event_numbers in(const char *folder)
{
    return (struct event_numbers){ .folder = folder };
}

static struct batch *numbered(const char *folder, enum component component, int count)
{
    struct batch *batch = batch_new();
    struct event event;
    event_init_log(&event, KIND_ACTION);
    event_set_number(&event, FIELD_COMPONENT, component);
    event_set_text(&event, FIELD_TASK, "t");
    for (int i = 0; i < count; i++)
        batch_add(batch, &event);
    event_numbers_assign(in(folder), &batch);
    return batch;
}

static struct number number_at(const struct batch *batch, size_t position)
{
    struct event event;
    batch_get(batch, position, &event);
    struct number number = { .seq = event_number(&event, FIELD_SEQ) };
    g_strlcpy(number.counter, event_counter(&event) ? event_counter(&event) : "",
              sizeof number.counter);
    return number;
}

static struct number next_number(const char *folder)
{
    g_autoptr(Batch) batch = numbered(folder, COMPONENT_HARNESS, 1);
    return number_at(batch, 0);
}

TEST(each_component_counts_from_1_and_keeps_its_default_source)
{
    const char *folder = scratch_folder();
    const struct number first = next_number(folder);
    g_autoptr(Batch) end = numbered(folder, COMPONENT_BROKER, 1);
    g_autoptr(Batch) more = numbered(folder, COMPONENT_HARNESS, 2);
    event_numbers_assign(in(folder), &more);
    assert_int_equal(first.seq, 1);
    assert_int_equal(number_at(end, 0).seq, 1);
    assert_string_not_equal(number_at(end, 0).counter, first.counter);
    assert_int_equal(number_at(more, 1).seq, 3);
    assert_string_equal(number_at(more, 1).counter, first.counter);
    assert_true(batch_source_is_default(more, 1));
    event_numbers_skip(in(folder), COMPONENT_HARNESS);
    assert_int_equal(next_number(folder).seq, 5);
}

enum {
    THREADS = 4,
    EACH = 50,
};

static void *take_numbers(void *folder)
{
    struct number *numbers = g_new(struct number, EACH);
    for (int i = 0; i < EACH; i++)
        while ((numbers[i] = next_number(folder)).seq == 0)
            continue;
    return numbers;
}

TEST(concurrent_takers_get_each_number_once)
{
    const char *folder = scratch_folder();
    GThread *threads[THREADS];
    bool taken[THREADS * EACH + 1] = { false };
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new(NULL, take_numbers, (void *)folder);
    for (int i = 0; i < THREADS; i++) {
        g_autofree struct number *numbers = g_thread_join(threads[i]);
        for (int j = 0; j < EACH; j++) {
            assert_in_range(numbers[j].seq, 1, THREADS * EACH);
            assert_false(taken[numbers[j].seq]);
            taken[numbers[j].seq] = true;
        }
    }
}

static void shell(const char *script, const char *folder)
{
    const char *argv[] = { "/bin/sh", "-ec", script, NULL };
    int status = 0;
    assert_ok(
        g_spawn_sync(folder, (char **)argv, NULL, 0, NULL, NULL, NULL, NULL, &status, &error) &&
        g_spawn_check_wait_status(status, &error));
}

TEST(files_that_may_be_out_of_date_begin_a_new_counter)
{
    static const char *const mishaps[] = {
        "cp -a old/. .",       "cp old/seq old/seq.lock .",
        "cp old/seq .",        "rm seq seq.lock; mv old/* .",
        "rm seq.lock",         "rm seq",
        "truncate -s 100 seq", "printf another-boot | dd of=seq conv=notrunc status=none",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mishaps); i++) {
        const char *folder = scratch_folder();
        const struct number first = next_number(folder);
        /* A file's times are only as fine as the kernel's tick. */
        shell("mkdir old; cp -a seq seq.lock old; sleep 0.02", folder);
        assert_int_equal(next_number(folder).seq, 2);
        shell(mishaps[i], folder);
        const struct number next = next_number(folder);
        assert_int_equal(next.seq, 1);
        assert_string_not_equal(next.counter, first.counter);
    }
}

TEST(events_stay_unnumbered_where_the_counters_cannot_be_had)
{
    const char *folder = scratch_folder();
    g_autofree char *missing = g_build_filename(folder, "missing", NULL);
    assert_int_equal(next_number(missing).seq, 0);

    next_number(folder);
    g_autofree char *path = g_build_filename(folder, "seq.lock", NULL);
    const int lock = open(path, O_RDWR | O_CLOEXEC);
    assert_int_equal(flock(lock, LOCK_EX), 0);
    g_autoptr(Batch) batch = numbered(folder, COMPONENT_HARNESS, 1);
    assert_int_equal(number_at(batch, 0).seq, 0);
    close(lock);
    assert_null(event_numbers_give_back(in(folder), batch));
    assert_int_equal(next_number(folder).seq, 2);
}

TEST(the_latest_numbers_are_taken_back_and_others_get_placeholders)
{
    const char *folder = scratch_folder();
    g_autoptr(Batch) latest = numbered(folder, COMPONENT_HARNESS, 3);
    assert_null(event_numbers_give_back(in(folder), latest));
    g_autoptr(Batch) overtaken = numbered(folder, COMPONENT_HARNESS, 2);
    assert_int_equal(next_number(folder).seq, 3);

    g_autoptr(Batch) placeholders = event_numbers_give_back(in(folder), overtaken);
    assert_int_equal(batch_count(placeholders), 2);
    for (size_t i = 0; i < 2; i++) {
        struct event event;
        batch_get(placeholders, i, &event);
        assert_int_equal(event_kind(&event), KIND_HEARTBEAT);
        assert_false(event_has(&event, FIELD_TASK));
        assert_true(batch_source_is_default(placeholders, i));
        assert_int_equal(number_at(placeholders, i).seq, i + 1);
        assert_string_equal(number_at(placeholders, i).counter, number_at(overtaken, i).counter);
    }
    assert_int_equal(next_number(folder).seq, 4);
}

TEST(only_a_transition_holds_up_other_posts)
{
    const char *folder = scratch_folder();
    g_autofree char *path = g_build_filename(folder, "seq.post.lock", NULL);
    g_autoptr(Batch) batch = numbered(folder, COMPONENT_HARNESS, 1);
    assert_null(event_numbers_assign_to_post(in(folder), &batch));

    struct event transition;
    event_init_log(&transition, KIND_RATCHET);
    event_set_number(&transition, FIELD_COMPONENT, COMPONENT_HARNESS);
    batch_add(batch, &transition);
    g_autoptr(FileLock) posting = event_numbers_assign_to_post(in(folder), &batch);
    assert_non_null(posting);
    assert_int_equal(number_at(batch, 1).seq, 2);
    assert_null(file_lock_take_within(path, 0, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_component_counts_from_1_and_keeps_its_default_source),
        cmocka_unit_test(concurrent_takers_get_each_number_once),
        cmocka_unit_test(files_that_may_be_out_of_date_begin_a_new_counter),
        cmocka_unit_test(events_stay_unnumbered_where_the_counters_cannot_be_had),
        cmocka_unit_test(the_latest_numbers_are_taken_back_and_others_get_placeholders),
        cmocka_unit_test(only_a_transition_holds_up_other_posts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/text.h"
#include "enforce/remote/outbox_queue.h"
#include "tests/support/unit.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

#define DESTINATION "0123456789abcdef"
#define FIRST_FILE DESTINATION "-harness-00000001.jsonl"

static struct queue new_queue(void)
{
    return (struct queue){ scratch_folder(), COMPONENT_HARNESS, DESTINATION };
}

static void add(struct queue queue, const char *lines)
{
    assert_ok(queue_add(queue, text_of(lines), UINT64_MAX, &error));
}

/* Removes what waits, as a sender does, and appends it to `taken` with a space after each line. */
static void take_into(struct queue queue, GString *taken)
{
    g_autoptr(GArray) numbers = NULL;
    assert_ok(numbers = queue_list(queue, &error));
    for (guint i = 0; i < numbers->len; i++) {
        const uint64_t number = g_array_index(numbers, uint64_t, i);
        g_auto(GStrv) lines = NULL;
        assert_ok(lines = queue_read(queue, number, &error));
        g_autoptr(NameSet) sent = name_set_new();
        for (char **line = lines; *line; line++) {
            name_set_add(sent, *line, NULL);
            g_string_append_printf(taken, "%s ", *line);
        }
        assert_ok(queue_remove(queue, number, sent, (struct bytes){ 0 }, &error));
    }
}

static void assert_holds(struct queue queue, const char *expected)
{
    g_autoptr(GString) taken = g_string_new(NULL);
    take_into(queue, taken);
    assert_string_equal(taken->str, expected);
    g_autoptr(GDir) listing = g_dir_open(queue.folder, 0, NULL);
    assert_null(g_dir_read_name(listing));
}

static void write_file(struct queue queue, const char *name, const char *text, size_t size)
{
    g_autofree char *path = g_build_filename(queue.folder, name, NULL);
    assert_ok(
        g_file_set_contents_full(path, text, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, &error));
}

TEST(a_batch_that_was_cut_short_is_dropped_whole)
{
    static const char file[] = "a\n\nb\nc\n\n";
    for (size_t size = 0; size < sizeof file; size++) {
        const struct queue queue = new_queue();
        write_file(queue, FIRST_FILE, file, size);
        add(queue, "d\n");
        assert_holds(queue, size == strlen(file) ? "a b c d " : size >= 3 ? "a d " : "d ");
    }
}

TEST(a_failed_write_leaves_the_queue_as_it_was)
{
    const struct queue queue = new_queue();
    add(queue, "a\n");
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 6, usual.rlim_max }), 0);
    const bool added = queue_add(queue, text_of("b\nc\nd\n"), UINT64_MAX, NULL);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_false(added);
    assert_int_equal(queue_bytes(queue), 3);
    assert_holds(queue, "a ");
}

TEST(what_is_added_during_a_request_stays)
{
    const struct queue queue = new_queue();
    add(queue, "a\nb\n");
    g_autoptr(NameSet) sent = name_set_new();
    name_set_add(sent, "b", NULL);
    add(queue, "c\n");
    for (int sender = 0; sender < 2; sender++)
        assert_ok(queue_remove(queue, 1, sent, text_of("gap\n"), &error));
    add(queue, "d\n");
    assert_holds(queue, "a gap c d ");
}

TEST(the_copy_of_a_killed_sender_is_deleted)
{
    const struct queue queue = new_queue();
    write_file(queue, FIRST_FILE ".a1B2c3", "a\n\n", 3);
    assert_holds(queue, "");
}

TEST(each_component_has_its_own_events)
{
    const struct queue harness = new_queue();
    const struct queue broker = { harness.folder, COMPONENT_BROKER, DESTINATION };
    add(broker, "a\n");
    assert_int_equal(queue_bytes(harness), 0);
    assert_holds(broker, "a ");
}

TEST(a_full_queue_refuses_and_later_adds_one_gap)
{
    const struct queue queue = new_queue();
    add(queue, "a\n");
    static const char *const refused[] = {
        "{\"time\":\"2026-03-01T00:00:05Z\"}\t{}\n{\"time\":\"2026-03-01T00:00:09Z\"}\n",
        "{\"time\":\"2026-03-01T00:00:01Z\"}\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_fails(queue_add(queue, text_of(refused[i]), 3, &error), "the outbox is full");
    assert_int_equal(queue_bytes(queue), 3);
    g_autoptr(GString) taken = g_string_new(NULL);
    take_into(queue, taken);
    take_into(queue, taken);
    assert_true(g_pattern_match_simple(
        "a {\"kind\":\"gap\",*\"time\":\"2026-03-01T00:00:01.000000Z\",\"until\":"
        "\"2026-03-01T00:00:09.000000Z\",\"records\":3,*\"the outbox was full\"}} ",
        taken->str));
    assert_holds(queue, "");
}

enum {
    WRITERS = 3,
    BATCHES = 40,
    PADDING = 20000, /* so that there are several files */
};

struct writer {
    struct queue queue;
    int id;
    atomic_int *running;
};

static void *write_batches(void *context)
{
    const struct writer *writer = context;
    for (int i = 0; i < BATCHES; i++) {
        g_autofree char *line = g_strdup_printf("%d:%0*d\n", writer->id, PADDING, i);
        if (!queue_add(writer->queue, text_of(line), UINT64_MAX, NULL))
            break;
    }
    atomic_fetch_sub(writer->running, 1);
    return NULL;
}

TEST(every_writers_lines_leave_once_and_in_order)
{
    const struct queue queue = new_queue();
    atomic_int running = WRITERS;
    struct writer writers[WRITERS];
    GThread *threads[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){ queue, i, &running };
        threads[i] = g_thread_new("writer", write_batches, &writers[i]);
    }
    while (running == WRITERS && queue_bytes(queue) < (uint64_t)BATCHES * PADDING)
        g_thread_yield();
    g_autoptr(GString) taken = g_string_new(NULL);
    while (running > 0 || queue_bytes(queue) > 0)
        take_into(queue, taken);
    int64_t next[WRITERS] = { 0 };
    for (struct bytes rest = bytes_of(taken); rest.size > 0;) {
        const char *line = (const char *)text_take_until(&rest, " ").at;
        assert_int_equal(g_ascii_strtoll(line + 2, NULL, 10), next[line[0] - '0']++);
    }
    for (int i = 0; i < WRITERS; i++) {
        g_thread_join(threads[i]);
        assert_int_equal(next[i], BATCHES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_that_was_cut_short_is_dropped_whole),
        cmocka_unit_test(a_failed_write_leaves_the_queue_as_it_was),
        cmocka_unit_test(what_is_added_during_a_request_stays),
        cmocka_unit_test(the_copy_of_a_killed_sender_is_deleted),
        cmocka_unit_test(each_component_has_its_own_events),
        cmocka_unit_test(a_full_queue_refuses_and_later_adds_one_gap),
        cmocka_unit_test(every_writers_lines_leave_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

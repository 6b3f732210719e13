#include "enforce/event_numbers.h"

#include "base/file.h"
#include "base/random.h"
#include "event/event_order.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define LOCK_SUFFIX ".lock"
#define POST_LOCK_SUFFIX ".post.lock"
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

enum {
    NAME_LETTERS = 14, /* 65 bits */
    BOOT_ID_SIZE = 40,
    LOCK_POLL_MICROSECONDS = 100,
};

static const GTimeSpan lock_wait = 250 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan post_wait = G_TIME_SPAN_SECOND;

/* When and where the counters were written. Each write touches the lock file, whose change time
 * cannot be copied or put back. */
struct origin {
    char boot_id[BOOT_ID_SIZE];
    uint64_t device, inode;
    int64_t seconds, nanoseconds;
};

struct saved_counter {
    char name[NAME_LETTERS + 2]; /* empty until it is first used */
    int64_t last;
};

/* The file, which never outlives a boot and so needs no portable layout. */
struct saved_counters {
    struct origin origin;
    struct saved_counter of[COMPONENT_COUNT];
};

/* The counters, locked. */
typedef struct counter_file {
    int lock, data;
    struct saved_counters saved;
} CounterFile;

static void counter_file_close(struct counter_file *file)
{
    if (file->data >= 0)
        close(file->data);
    if (file->lock >= 0)
        close(file->lock);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CounterFile, counter_file_close)
#define COUNTER_FILE_INIT      \
    {                          \
        .lock = -1, .data = -1 \
    }

static char *path_of(struct event_numbers numbers, const char *suffix)
{
    return numbers.destination
               ? g_strconcat(numbers.folder, "/outbox-seq-", numbers.destination, suffix, NULL)
               : g_strconcat(numbers.folder, "/seq", suffix, NULL);
}

static int open_file(struct event_numbers numbers, const char *suffix)
{
    g_autofree char *path = path_of(numbers, suffix);
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

static bool take_lock(int lock)
{
    const int64_t limit = g_get_monotonic_time() + lock_wait;
    while (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || g_get_monotonic_time() > limit)
            return false;
        g_usleep(LOCK_POLL_MICROSECONDS);
    }
    return true;
}

static bool read_boot_id(struct origin *origin)
{
    g_autoptr(FILE) file = fopen(BOOT_ID_PATH, "rbe");
    return file && fgets(origin->boot_id, sizeof origin->boot_id, file);
}

static bool read_lock_status(int lock, struct origin *origin)
{
    struct stat status;
    if (fstat(lock, &status) != 0)
        return false;
    origin->device = status.st_dev;
    origin->inode = status.st_ino;
    origin->seconds = status.st_ctim.tv_sec;
    origin->nanoseconds = status.st_ctim.tv_nsec;
    return true;
}

static bool is_sound(const struct saved_counters *saved)
{
    for (size_t i = 0; i < COMPONENT_COUNT; i++) {
        const struct saved_counter *counter = &saved->of[i];
        if (counter->last < 0 || counter->last > INTEGER_MAX / 2 || counter->name[NAME_LETTERS] ||
            counter->name[strspn(counter->name, G_CSET_a_2_z)])
            return false;
    }
    return true;
}

static bool counter_file_open(struct counter_file *file, struct event_numbers numbers)
{
    struct origin now = { 0 };
    if (!read_boot_id(&now) || (file->lock = open_file(numbers, LOCK_SUFFIX)) < 0 ||
        (file->data = open_file(numbers, "")) < 0 || !take_lock(file->lock) ||
        !read_lock_status(file->lock, &now))
        return false;
    if (pread(file->data, &file->saved, sizeof file->saved, 0) != sizeof file->saved ||
        memcmp(&file->saved.origin, &now, sizeof now) != 0 || !is_sound(&file->saved))
        file->saved = (struct saved_counters){ .origin = now };
    return true;
}

static bool counter_file_save(const struct counter_file *file)
{
    struct saved_counters saved = file->saved;
    return futimens(file->lock, NULL) == 0 && read_lock_status(file->lock, &saved.origin) &&
           pwrite(file->data, &saved, sizeof saved, 0) == sizeof saved;
}

/* Only letters, since an operator's pattern for secrets may match a run of digits. */
static void choose_name(char *name)
{
    uint8_t random[NAME_LETTERS];
    random_fill(random, sizeof random);
    for (size_t i = 0; i < NAME_LETTERS; i++)
        name[i] = G_CSET_a_2_z[random[i] % strlen(G_CSET_a_2_z)];
}

/* Takes so many numbers of each component. `before` gets the counters as they stood. */
static bool reserve(struct event_numbers numbers, const int64_t *counts,
                    struct saved_counter *before)
{
    g_auto(CounterFile) file = COUNTER_FILE_INIT;
    if (!counter_file_open(&file, numbers))
        return false;
    for (size_t i = 0; i < COMPONENT_COUNT; i++) {
        struct saved_counter *counter = &file.saved.of[i];
        if (counts[i] > 0 && !counter->name[0])
            choose_name(counter->name);
        before[i] = *counter;
        counter->last += counts[i];
    }
    return counter_file_save(&file);
}

void event_numbers_assign(struct event_numbers numbers, struct batch **batch)
{
    struct event event;
    int64_t counts[COMPONENT_COUNT] = { 0 };
    bool is_needed = false;
    for (size_t i = 0; i < batch_count(*batch); i++) {
        batch_get(*batch, i, &event);
        counts[event_component(&event)] += !event_has(&event, FIELD_SEQ);
        is_needed |= !event_has(&event, FIELD_SEQ);
    }
    struct saved_counter counters[COMPONENT_COUNT];
    if (!is_needed || !reserve(numbers, counts, counters))
        return;
    g_autoptr(Batch) unnumbered = *batch;
    g_auto(Arena) arena = { 0 };
    *batch = batch_new();
    for (size_t i = 0; i < batch_count(unnumbered); i++) {
        batch_get_as_added(unnumbered, i, &event);
        if (!event_has(&event, FIELD_SEQ)) {
            struct saved_counter *counter = &counters[event_component(&event)];
            event_set_number(&event, FIELD_SEQ, ++counter->last);
            event_append_attr(&event, COUNTER_ATTR, counter->name, &arena);
        }
        batch_add(*batch, &event);
    }
}

struct file_lock *event_numbers_assign_to_post(struct event_numbers numbers, struct batch **batch)
{
    g_autofree char *path = path_of(numbers, POST_LOCK_SUFFIX);
    g_autoptr(FileLock) lock = file_lock_take_within(path, post_wait, NULL);
    event_numbers_assign(numbers, batch);
    for (size_t i = 0; i < batch_count(*batch); i++) {
        struct event event;
        batch_get(*batch, i, &event);
        if (event_kind(&event) == KIND_RATCHET)
            return g_steal_pointer(&lock);
    }
    return NULL;
}

void event_numbers_skip(struct event_numbers numbers, enum component component)
{
    int64_t counts[COMPONENT_COUNT] = { 0 };
    struct saved_counter before[COMPONENT_COUNT];
    counts[component] = 1;
    /* No hole can come before the first number, and the folder may be no log's. */
    g_autofree char *path = path_of(numbers, "");
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        reserve(numbers, counts, before);
}

void event_numbers_add_placeholder(struct batch *batch, const struct event *withdrawn)
{
    if (!event_counter(withdrawn))
        return;
    const field_set kept = FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT) |
                           FIELD_BIT(FIELD_SEQ) | FIELD_BIT(FIELD_SOURCE);
    g_auto(Arena) arena = { 0 };
    struct event placeholder = *withdrawn;
    placeholder.present &= kept;
    event_set_number(&placeholder, FIELD_KIND, KIND_HEARTBEAT);
    event_append_attr(&placeholder, COUNTER_ATTR, event_counter(withdrawn), &arena);
    batch_add(batch, &placeholder);
}

/* Winds the counters back, which is possible only while the batch has their latest numbers. */
static bool take_back(struct event_numbers numbers, const struct batch *numbered)
{
    g_auto(CounterFile) file = COUNTER_FILE_INIT;
    if (!counter_file_open(&file, numbers))
        return false;
    for (size_t i = batch_count(numbered); i-- > 0;) {
        struct event event;
        batch_get(numbered, i, &event);
        struct saved_counter *counter = &file.saved.of[event_component(&event)];
        if (g_strcmp0(event_counter(&event), counter->name) != 0 ||
            event_number(&event, FIELD_SEQ) != counter->last--)
            return false;
    }
    return counter_file_save(&file);
}

struct batch *event_numbers_give_back(struct event_numbers numbers, const struct batch *unused)
{
    g_autoptr(Batch) placeholders = batch_new();
    for (size_t i = 0; i < batch_count(unused); i++) {
        struct event event;
        batch_get_as_added(unused, i, &event);
        event_numbers_add_placeholder(placeholders, &event);
    }
    if (batch_count(placeholders) == 0 || take_back(numbers, placeholders))
        return NULL;
    return g_steal_pointer(&placeholders);
}

#include "enforce/remote/outbox_queue.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "base/text.h"
#include "event/canonical.h"
#include "event/timestamp.h"
#include "store/db/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_SUFFIX ".jsonl"
#define GAP_SUFFIX ".gap"
#define OWNER_FIELDS                                                                    \
    (FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_TEMPLATE) | \
     FIELD_BIT(FIELD_ACTOR))

enum {
    FILE_BYTES = 256 << 10 /* a file is sent in one request, and rewritten as a whole */
};

void queue_append_line(GString *lines, const struct event *event, const struct event *start)
{
    struct event owner;
    event_init(&owner);
    FOR_EACH_FIELD(id, start ? start->present & ~event->present & OWNER_FIELDS : 0)
        event_set(&owner, id, start->values[id]);
    canonical_append(lines, event);
    if (owner.present) {
        put_u8(lines, '\t');
        canonical_append(lines, &owner);
    }
    put_u8(lines, '\n');
}

struct bytes queue_line_event(const char *line)
{
    return (struct bytes){ (const uint8_t *)line, strcspn(line, "\t") };
}

static json_t *parse_event(const char *line)
{
    return json_loadb(line, queue_line_event(line).size, 0, NULL);
}

char *queue_line_with_owner(const char *line)
{
    const char *tab = strchr(line, '\t');
    g_autoptr(json_t) event = tab ? parse_event(line) : NULL;
    g_autoptr(json_t) owner = tab ? json_loads(tab, 0, NULL) : NULL;
    return json_object_update_missing(event, owner) == 0 ? json_dumps(event, JSON_COMPACT)
                                                         : g_strdup(line);
}

static int64_t time_at(const json_t *event, const char *key, int64_t otherwise)
{
    const struct bytes text = text_of(json_text_at(event, key));
    int64_t time = 0;
    return text.size > 0 && timestamp_parse((const char *)text.at, text.size, &time, NULL)
               ? time
               : otherwise;
}

int64_t queue_line_time(const char *line)
{
    g_autoptr(json_t) event = parse_event(line);
    return time_at(event, "time", g_get_real_time());
}

/* If the event is itself a gap, the events that it counted are what is lost. */
void queue_loss_add_line(struct queue_loss *loss, const char *line)
{
    g_autoptr(json_t) event = parse_event(line);
    const bool is_gap = g_strcmp0(json_text_at(event, "kind"), "gap") == 0;
    const int64_t time = time_at(event, "time", g_get_real_time());
    const int64_t until = is_gap ? time_at(event, "until", time) : time;
    const int64_t records = json_integer_value(json_object_get(event, "records"));
    loss->time = loss->count > 0 ? MIN(loss->time, time) : time;
    loss->until = loss->count > 0 ? MAX(loss->until, until) : until;
    loss->count += is_gap ? CLAMP(records, 1, INT32_MAX) : 1;
}

void queue_append_gap(GString *lines, enum component component, const struct queue_loss *loss,
                      const char *cause)
{
    g_autofree char *id = g_uuid_string_random();
    char time[TIMESTAMP_SIZE];
    char until[TIMESTAMP_SIZE];
    g_autoptr(json_t) gap =
        json_pack("{ss ss ss ss ss sI s{ss}}", "kind", "gap", "id", id, "component",
                  field_choice_name(FIELD_COMPONENT, component), "time",
                  timestamp_format(loss->time, time), "until", timestamp_format(loss->until, until),
                  "records", (json_int_t)loss->count, "attrs", "cause", cause);
    g_autofree char *text = json_dumps(gap, JSON_COMPACT);
    g_string_append_printf(lines, "%s\n", text);
}

char **destinations_named_in(const char *folder)
{
    g_autoptr(GHashTable) found = string_map_new(g_free, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing)) != NULL;)
        if (strspn(name, "0123456789abcdef") == DESTINATION_DIGITS)
            g_hash_table_add(found, g_strndup(name, DESTINATION_DIGITS));
    g_autoptr(GPtrArray) sorted = string_map_sorted_keys(found);
    char **names = g_new0(char *, sorted->len + 1);
    for (guint i = 0; i < sorted->len; i++)
        names[i] = g_strdup(sorted->pdata[i]);
    return names;
}

static const char *series_of(struct queue queue)
{
    return field_choice_name(FIELD_COMPONENT, queue.component);
}

static char *file_path(struct queue queue, uint64_t number)
{
    return g_strdup_printf("%s/%s-%s-%08" PRIu64 FILE_SUFFIX, queue.folder, queue.destination,
                           series_of(queue), number);
}

static char *gap_path(struct queue queue)
{
    return g_strconcat(queue.folder, "/", queue.destination, "-", series_of(queue), GAP_SUFFIX,
                       NULL);
}

/* With the lock, it also deletes what a killed file_replace() has left, since that holds events. */
static GArray *list_files(struct queue queue, const struct file_lock *lock, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(queue.folder, 0, error);
    if (!listing)
        return NULL;
    GArray *numbers = g_array_new(false, false, sizeof(uint64_t));
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        struct bytes rest = text_of(name);
        int64_t number = 0;
        if (!text_skip(&rest, queue.destination) || !text_skip(&rest, "-") ||
            !text_skip(&rest, series_of(queue)) || !text_skip(&rest, "-") ||
            !text_to_number(text_take_until(&rest, FILE_SUFFIX), &number))
            continue;
        if (rest.size == 0) {
            g_array_append_vals(numbers, &(uint64_t){ (uint64_t)number }, 1);
        } else if (lock) {
            g_autofree char *path = g_build_filename(queue.folder, name, NULL);
            unlink(path);
        }
    }
    g_array_sort(numbers, compare_uint64);
    return numbers;
}

GArray *queue_list(struct queue queue, GError **error)
{
    g_autoptr(FileLock) lock = folder_lock(queue.folder, error);
    return lock ? list_files(queue, lock, error) : NULL;
}

static uint64_t file_size(struct queue queue, uint64_t number)
{
    g_autofree char *path = file_path(queue, number);
    struct stat file;
    return stat(path, &file) == 0 ? (uint64_t)file.st_size : 0;
}

static uint64_t total_size(struct queue queue, const GArray *numbers)
{
    uint64_t total = 0;
    for (guint i = 0; numbers && i < numbers->len; i++)
        total += file_size(queue, g_array_index(numbers, uint64_t, i));
    return total;
}

uint64_t queue_bytes(struct queue queue)
{
    g_autoptr(GArray) numbers = list_files(queue, NULL, NULL);
    return total_size(queue, numbers);
}

int64_t queue_last_change(struct queue queue)
{
    g_autoptr(GArray) numbers = list_files(queue, NULL, NULL);
    if (!numbers || numbers->len == 0)
        return 0;
    g_autofree char *path = file_path(queue, g_array_index(numbers, uint64_t, numbers->len - 1));
    struct stat file;
    return stat(path, &file) == 0 ? file.st_mtime * G_TIME_SPAN_SECOND : 0;
}

/* Whether more may be appended. A file whose last write was cut short takes no more (Q1). */
static bool has_room(struct queue queue, uint64_t number)
{
    g_autofree char *path = file_path(queue, number);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const off_t size = lseek(fd, 0, SEEK_END);
    char end[3] = "";
    const bool is_whole = pread(fd, end, 2, size - 2) == 2 && g_str_equal(end, "\n\n");
    close(fd);
    return is_whole && size < FILE_BYTES;
}

static bool write_all(int fd, struct bytes bytes)
{
    for (struct cursor in = cursor_over(bytes); in.left > 0;) {
        const ssize_t wrote = write(fd, in.at, in.left);
        if (wrote < 0)
            return false;
        cursor_bytes(&in, (size_t)wrote);
    }
    return true;
}

/* A new file's name is synced while it is empty, so that whoever appends to it next need not. */
static bool append_to_file(const char *folder, const char *path, struct bytes lines, GError **error)
{
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot write %s", path);
    const off_t size = lseek(fd, 0, SEEK_END);
    const bool added =
        (size > 0 || (file_take_owner(path, folder, error) && folder_sync(folder, error))) &&
        ((write_all(fd, lines) && write_all(fd, text_of("\n")) && fdatasync(fd) == 0) ||
         fail_errno(error, "cannot write %s", path));
    if (!added)
        (void)!(size > 0 ? ftruncate(fd, size) : unlink(path));
    close(fd);
    return added;
}

static bool append(struct queue queue, const GArray *numbers, struct bytes lines, GError **error)
{
    const uint64_t last = numbers->len > 0 ? g_array_index(numbers, uint64_t, numbers->len - 1) : 0;
    g_autofree char *path = file_path(queue, has_room(queue, last) ? last : last + 1);
    return append_to_file(queue.folder, path, lines, error);
}

/* The gap grows in a file of its own, where no sender sees it until it is final. */
static bool refuse(struct queue queue, struct bytes lines, GError **error)
{
    g_autofree char *path = gap_path(queue);
    g_autofree char *earlier = NULL;
    struct queue_loss loss = { 0 };
    if (g_file_get_contents(path, &earlier, NULL, NULL))
        queue_loss_add_line(&loss, earlier);
    while (lines.size > 0) {
        const struct bytes line = text_take_until(&lines, "\n");
        g_autofree char *text = g_strndup((const char *)line.at, line.size);
        queue_loss_add_line(&loss, text);
    }
    g_autoptr(GString) gap = g_string_new(NULL);
    queue_append_gap(gap, queue.component, &loss, "the outbox was full");
    return file_replace(path, gap->str, gap->len, error) &&
           fail(error, ERROR_FAILED,
                "the outbox is full, and takes no more until the collector has had its events");
}

bool queue_add(struct queue queue, struct bytes lines, uint64_t max_bytes, GError **error)
{
    g_autoptr(FileLock) lock = folder_lock(queue.folder, error);
    g_autoptr(GArray) numbers = lock ? list_files(queue, lock, error) : NULL;
    if (!numbers)
        return false;
    return total_size(queue, numbers) < max_bytes ? append(queue, numbers, lines, error)
                                                  : refuse(queue, lines, error);
}

static char **read_lines(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &text, &size, &cause) &&
        !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        fail(error, ERROR_FAILED, "%s", cause->message);
        return NULL;
    }
    /* A damaged line stays whole as a string, and is still no JSON. */
    for (size_t i = 0; i < size; i++)
        text[i] = text[i] ? text[i] : '\x01';
    const char *end = text ? g_strrstr(text, "\n\n") : NULL;
    struct bytes rest = { (const uint8_t *)text, end ? (size_t)(end - text) : 0 };
    GPtrArray *lines = g_ptr_array_new();
    while (rest.size > 0) {
        const struct bytes line = text_take_until(&rest, "\n");
        if (line.size > 0)
            g_ptr_array_add(lines, g_strndup((const char *)line.at, line.size));
    }
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, false);
}

char **queue_read(struct queue queue, uint64_t number, GError **error)
{
    g_autofree char *path = file_path(queue, number);
    g_autoptr(FileLock) lock = folder_lock(queue.folder, error);
    return lock ? read_lines(path, error) : NULL;
}

/* On a full disk this must not keep events from leaving, so a failure leaves it for next time. */
static void add_pending_gap(struct queue queue, const struct file_lock *lock)
{
    g_autofree char *path = gap_path(queue);
    g_autofree char *gap = NULL;
    g_autoptr(GArray) numbers =
        g_file_get_contents(path, &gap, NULL, NULL) ? list_files(queue, lock, NULL) : NULL;
    if (numbers && append(queue, numbers, text_of(gap), NULL))
        unlink(path);
}

bool queue_remove(struct queue queue, uint64_t number, const struct name_set *lines,
                  struct bytes replacement, GError **error)
{
    g_autofree char *path = file_path(queue, number);
    g_autoptr(FileLock) lock = folder_lock(queue.folder, error);
    if (!lock)
        return false;
    add_pending_gap(queue, lock);
    g_auto(GStrv) present = read_lines(path, error);
    if (!present)
        return false;
    g_autoptr(GString) kept = g_string_new(NULL);
    size_t removed = 0;
    for (char **line = present; *line; line++) {
        if (!name_set_has(lines, *line, NULL))
            g_string_append_printf(kept, "%s\n", *line);
        else if (removed++ == 0)
            put_bytes(kept, replacement.at, replacement.size);
    }
    if (kept->len == 0)
        return unlink(path) == 0 || errno == ENOENT || fail_errno(error, "cannot delete %s", path);
    put_u8(kept, '\n');
    return removed == 0 || (file_replace(path, kept->str, kept->len, error) &&
                            file_take_owner(path, queue.folder, error));
}

#include "store/set_aside.h"

#include "base/text.h"
#include "store/db/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    REASON_MAX_BYTES = 400
};

json_t *set_aside_json(const struct set_aside *entry)
{
    json_t *among = entry->among.count == 0
                        ? NULL
                        : json_pack("{sI sI}", "index", (json_int_t)entry->among.first, "count",
                                    (json_int_t)entry->among.count);
    return json_pack("{sI ss so*}", "index", (json_int_t)entry->index, "reason", entry->reason,
                     "among", among);
}

void set_aside_format(GString *lines, struct set_aside entry)
{
    g_autofree char *brief =
        g_utf8_make_valid(entry.reason, (gssize)strnlen(entry.reason, REASON_MAX_BYTES));
    entry.reason = brief;
    g_autoptr(json_t) object = set_aside_json(&entry);
    g_autofree char *line = json_dumps(object, JSON_COMPACT);
    g_string_append_printf(lines, "%s\n", line);
}

/* The first release gave the size of the batch only in words. Its last entry ends that range. */
static struct record_range among_in_reason(const struct set_aside *entry)
{
    struct bytes rest = text_of(entry->reason);
    const bool is_unnamed = text_skip(&rest, "the receiver rejected ") &&
                            text_take_until(&rest, " of a batch of ").size > 0;
    int64_t size = 0;
    if (!is_unnamed || !text_to_number(text_take_until(&rest, " without saying which"), &size) ||
        rest.size == 0)
        return (struct record_range){ 0 };
    const uint64_t count = MIN((uint64_t)size, entry->index + 1);
    return (struct record_range){ entry->index + 1 - count, count };
}

/* Returns the JSON that the entry borrows from, or NULL if the line is damaged. */
static json_t *parse_entry(struct bytes line, struct set_aside *entry)
{
    g_autoptr(json_t) object = json_loadb((const char *)line.at, line.size, 0, NULL);
    json_int_t index = 0, first = 0, count = 0;
    if (json_unpack(object, "{sI ss s?{sI sI}}", "index", &index, "reason", &entry->reason, "among",
                    "index", &first, "count", &count) != 0 ||
        index < 0 || first < 0 || count < 0)
        return NULL;
    entry->index = (uint64_t)index;
    entry->among = count > 0 ? (struct record_range){ (uint64_t)first, (uint64_t)count }
                             : among_in_reason(entry);
    return g_steal_pointer(&object);
}

/* Leaves out a last line without an end, which a crash or a running append has cut short. */
static GBytes *map_lines(const char *path, struct bytes *lines, GError **error)
{
    *lines = text_of("");
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return g_bytes_new(NULL, 0);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (!file)
        return NULL;
    const char *start = g_mapped_file_get_contents(file);
    const char *last = start ? memrchr(start, '\n', g_mapped_file_get_length(file)) : NULL;
    if (last)
        *lines = (struct bytes){ (const uint8_t *)start, (size_t)(last + 1 - start) };
    return g_mapped_file_get_bytes(file);
}

bool set_aside_append(const char *path, const GString *lines, GError **error)
{
    const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "cannot open %s", path);
    const off_t before = lseek(file, 0, SEEK_END);
    size_t done = 0;
    for (ssize_t size = 0;
         done < lines->len && (size = write(file, lines->str + done, lines->len - done)) > 0;)
        done += (size_t)size;
    const bool written =
        (done == lines->len && fsync(file) == 0) || fail_errno(error, "cannot write %s", path);
    if (!written)
        (void)!ftruncate(file, before); // so that the next attempt starts on a new line
    close(file);
    return written;
}

static bool is_in_range(struct bytes line, struct record_range range)
{
    struct set_aside entry;
    g_autoptr(json_t) object = parse_entry(line, &entry);
    if (!object)
        return false;
    const uint64_t last =
        entry.among.count ? entry.among.first + entry.among.count - 1 : entry.index;
    return last >= range.first && last - range.first < range.count;
}

bool set_aside_replace(const char *path, struct record_range range, const GString *lines,
                       GError **error)
{
    struct bytes rest;
    g_autoptr(GBytes) file = map_lines(path, &rest, error);
    if (!file)
        return false;
    g_autoptr(GString) kept = g_string_new(lines ? lines->str : NULL);
    while (rest.size > 0) {
        const struct bytes line = text_take_until(&rest, "\n");
        if (!is_in_range(line, range))
            put_bytes(kept, line.at, line.size + 1);
    }
    return (!lines && kept->len == g_bytes_get_size(file)) ||
           file_replace(path, kept->str, kept->len, error);
}

bool set_aside_read(const char *path, uint64_t most, set_aside_visitor *visit, void *context,
                    GError **error)
{
    struct bytes rest;
    g_autoptr(GBytes) file = map_lines(path, &rest, error);
    const uint64_t count = text_count_lines(rest);
    for (uint64_t number = 1; number <= count; number++) {
        const struct bytes line = text_take_until(&rest, "\n");
        if (count - number >= most)
            continue;
        struct set_aside entry;
        g_autoptr(json_t) object = parse_entry(line, &entry);
        if (!object)
            return fail(error, ERROR_FAILED, "%s:%" PRIu64 " is damaged; delete that line", path,
                        number);
        visit(&entry, context);
    }
    return file != NULL;
}

uint64_t set_aside_count(const char *path)
{
    struct bytes lines;
    g_autoptr(GBytes) file G_GNUC_UNUSED = map_lines(path, &lines, NULL);
    return text_count_lines(lines);
}

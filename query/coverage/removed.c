#include "query/coverage/removed.h"

#include "query/coverage/removed_numbers.h"
#include "store/catalog/named_counters.h"

enum {
    DIGEST_DIGITS = 16
};

char *removed_task_digest(struct digester *digester, const char *task)
{
    g_autoptr(GString) digest = g_string_new(NULL);
    digest_append(digester, digest, DIGEST_FULL, task, strlen(task));
    return g_strdup(digest->str + digest->len - DIGEST_DIGITS);
}

static int compare_with_range(const void *key, const void *element)
{
    const uint64_t index = *(const uint64_t *)key;
    const struct record_range *range = element;
    return index < range->first ? -1 : index - range->first >= range->count;
}

bool removed_includes(const GArray *ranges, uint64_t index)
{
    return ranges->len > 0 && bsearch(&index, ranges->data, ranges->len,
                                      sizeof(struct record_range), compare_with_range);
}

struct incomplete_task {
    char digest[DIGEST_DIGITS + 1];
    int64_t time, until;
};

struct incomplete_tasks {
    GArray *list;
    json_t *numbers;
    const GArray *ranges; /* these two only during the search */
    struct digester *digester;
};

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct incomplete_tasks *tasks = context;
    size_t lost = 0;
    for (size_t i = 0; run->id && i < run->record_count; i++)
        lost += removed_includes(tasks->ranges, event_index(run->records[i]));
    if (lost == 0 || lost == run->record_count)
        return VISIT_NEXT;
    struct incomplete_task task = { .time = INT64_MAX, .until = INT64_MIN };
    for (size_t i = 0; i < run->record_count; i++) {
        task.time = MIN(task.time, event_time(run->records[i]));
        task.until = MAX(task.until, event_time(run->records[i]));
    }
    g_autofree char *digest = removed_task_digest(tasks->digester, run->id);
    g_strlcpy(task.digest, digest, sizeof task.digest);
    g_array_append_val(tasks->list, task);
    return VISIT_NEXT;
}

struct incomplete_tasks *incomplete_tasks_find(struct history *history, const GArray *ranges,
                                               GError **error)
{
    struct record_source *source = history_source(history);
    struct digest_key key;
    if (!source->digest_key(source, &key, error))
        return NULL;
    g_autoptr(Filter) everything = filter_new();
    g_autoptr(IncompleteTasks) tasks = g_new(struct incomplete_tasks, 1);
    *tasks = (struct incomplete_tasks){ g_array_new(false, false, sizeof(struct incomplete_task)),
                                        removed_numbers_find(source, ranges, error), ranges,
                                        digester_new(&key) };
    const bool read = tasks->numbers &&
                      (ranges->len == 0 || history_runs(history, everything, FIELD_BIT(FIELD_TIME),
                                                        note_run, tasks, error));
    g_clear_pointer(&tasks->digester, digester_free);
    return read ? g_steal_pointer(&tasks) : NULL;
}

uint64_t incomplete_tasks_count(const struct incomplete_tasks *tasks)
{
    return tasks->list->len;
}

void incomplete_tasks_free(struct incomplete_tasks *tasks)
{
    if (!tasks)
        return;
    g_array_unref(tasks->list);
    json_decref(tasks->numbers);
    g_free(tasks);
}

static json_t *tasks_to_json(const GArray *list, guint first)
{
    json_t *digests = json_array();
    json_int_t time = INT64_MAX;
    json_int_t until = INT64_MIN;
    for (guint i = first; i < MIN(list->len, first + REMOVED_TASKS_PER_RECORD); i++) {
        const struct incomplete_task *task = &g_array_index(list, struct incomplete_task, i);
        json_array_append_new(digests, json_string(task->digest));
        time = MIN(time, task->time);
        until = MAX(until, task->until);
    }
    return json_pack("{sI sI sI so}", "count", (json_int_t)json_array_size(digests), "time", time,
                     "until", until, "digests", digests);
}

/* Gives the facts one record's worth of the tasks and the numbers, from `first` on. */
static void set_lists(json_t *facts, const struct incomplete_tasks *tasks, guint first)
{
    json_object_del(facts, "tasks");
    json_object_del(facts, REMOVED_NUMBERS_KEY);
    if (first < tasks->list->len)
        json_object_set_new(facts, "tasks", tasks_to_json(tasks->list, first));
    const size_t end = MIN(json_array_size(tasks->numbers), first + REMOVED_TASKS_PER_RECORD);
    if (first < end)
        json_object_set_new(facts, REMOVED_NUMBERS_KEY, json_array());
    for (size_t i = first; i < end; i++)
        json_array_append(json_object_get(facts, REMOVED_NUMBERS_KEY),
                          json_array_get(tasks->numbers, i));
}

struct batch *removed_describe(enum kind kind, const GArray *ranges,
                               const struct incomplete_tasks *tasks, const json_t *facts)
{
    struct event record;
    event_init_log(&record, kind);
    struct batch *batch = batch_new();
    g_autoptr(json_t) document = json_deep_copy(facts);
    set_lists(document, tasks, 0);
    record_ranges_write(ranges, &record, document, batch);
    const size_t longest = MAX(tasks->list->len, json_array_size(tasks->numbers));
    for (guint i = REMOVED_TASKS_PER_RECORD; i < longest; i += REMOVED_TASKS_PER_RECORD) {
        set_lists(document, tasks, i);
        record_ranges_write_none(kind, document, batch);
    }
    return batch;
}

static enum visit add_count(struct event *record, void *count, GError **error G_GNUC_UNUSED)
{
    *(uint64_t *)count += (uint64_t)event_number(record, FIELD_RECORDS);
    return VISIT_NEXT;
}

bool removed_count(struct record_source *source, enum kind kind, uint64_t *count, GError **error)
{
    *count = 0;
    return source->find(source, CATALOG_ADMIN_RECORDS, field_choice_name(FIELD_KIND, kind),
                        add_count, count, error);
}

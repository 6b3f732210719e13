#include "query/coverage/removed.h"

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

struct losses {
    const GArray *ranges;
    struct digester *digester;
    json_t *digests;
    json_int_t count, time, until;
};

static enum visit note_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct losses *losses = context;
    size_t lost = 0;
    for (size_t i = 0; run->id && i < run->record_count; i++)
        lost += removed_includes(losses->ranges, event_index(run->records[i]));
    if (lost == 0 || lost == run->record_count)
        return VISIT_NEXT;
    for (size_t i = 0; i < run->record_count; i++) {
        losses->time = MIN(losses->time, event_time(run->records[i]));
        losses->until = MAX(losses->until, event_time(run->records[i]));
    }
    if (++losses->count <= REMOVED_TASKS_LISTED_MAX) {
        g_autofree char *digest = removed_task_digest(losses->digester, run->id);
        json_array_append_new(losses->digests, json_string(digest));
    }
    return VISIT_NEXT;
}

bool removed_note_tasks(struct history *history, const GArray *ranges, json_t *facts,
                        GError **error)
{
    struct record_source *source = history_source(history);
    struct digest_key key;
    if (!source->digest_key(source, &key, error))
        return false;
    g_autoptr(Filter) everything = filter_new();
    g_autoptr(json_t) digests = json_array();
    struct losses losses = { ranges, digester_new(&key), digests, 0, INT64_MAX, INT64_MIN };
    const bool read =
        history_runs(history, everything, FIELD_BIT(FIELD_TIME), note_run, &losses, error);
    digester_free(losses.digester);
    if (read && losses.count > 0)
        json_object_set_new(facts, "tasks",
                            json_pack("{sI sI sI sO*}", "count", losses.count, "time", losses.time,
                                      "until", losses.until, "digests",
                                      losses.count <= REMOVED_TASKS_LISTED_MAX ? digests : NULL));
    return read;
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

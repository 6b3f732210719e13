#include "review/usage/cohort.h"

#include "base/hash_table.h"
#include "policy/pattern.h"

enum {
    RUN_READINGS_MAX = 256
};

void cohort_init(struct cohort *cohort)
{
    cohort->members = g_array_new(FALSE, FALSE, sizeof(struct cohort_run));
    cohort->readings = g_array_new(FALSE, FALSE, sizeof(struct source_read));
}

void cohort_clear(struct cohort *cohort)
{
    g_array_unref(cohort->members);
    g_array_unref(cohort->readings);
}

uint64_t name_hash(const char *name)
{
    return name ? secret_hash(name, strlen(name)) : 0;
}

/* One run's readings while they are collected. */
struct reader {
    struct source_read readings[RUN_READINGS_MAX];
    size_t count, limit;
    bool is_full;
};

static void note_source(struct reader *reader, const struct event *record, const char *text,
                        size_t size)
{
    const struct source_read seen = { secret_hash(text, size), event_time(record),
                                      event_index(record) };
    for (size_t i = 0; i < reader->count; i++) {
        if (reader->readings[i].source != seen.source)
            continue;
        if (seen.time < reader->readings[i].time)
            reader->readings[i] = seen;
        return;
    }
    if (reader->count < reader->limit)
        reader->readings[reader->count++] = seen;
    else
        reader->is_full = true;
}

/* The folder is the first segment of a path: on a shared host, that is often the author. */
static void note_evidence(struct reader *reader, const struct event *record)
{
    const char *digest = event_text(record, FIELD_DIGEST);
    const char *resource = event_text(record, FIELD_RESOURCE);
    if (digest)
        note_source(reader, record, digest, strlen(digest));
    if (!resource) {
        if (!digest)
            note_source(reader, record, "", 0);
        return;
    }
    const struct location location = location_of(resource);
    note_source(reader, record, resource, strcspn(resource, "?"));
    if (location.host.text)
        note_source(reader, record, location.host.text, location.host.size);
    const char *authority = strstr(resource, "://");
    const char *path = authority ? strchr(authority + strlen("://"), '/') : resource;
    if (path)
        note_source(reader, record, resource,
                    (size_t)(path + 1 - resource) + strcspn(path + 1, "/?"));
}

static bool is_untrusted_evidence(const struct event *record)
{
    return event_kind(record) == KIND_EVIDENCE && event_component(record) != COMPONENT_MODEL &&
           event_number(record, FIELD_TRUST) != TRUST_TRUSTED;
}

static void note_record(const struct event *record, void *reader)
{
    if (is_untrusted_evidence(record))
        note_evidence(reader, record);
}

static const char *run_text(const struct run *run, enum field_id id)
{
    if (run->start && event_has(run->start, id))
        return event_text(run->start, id);
    for (size_t i = 0; i < run->record_count; i++)
        if (event_has(run->records[i], id) && event_component(run->records[i]) != COMPONENT_MODEL)
            return event_text(run->records[i], id);
    return NULL;
}

bool cohort_add(struct cohort *cohort, const struct run_mark *mark, const struct run *run,
                const struct family_exposure *exposure, size_t *budget, size_t reserve)
{
    if (*budget < sizeof(struct cohort_run))
        return false;
    *budget -= sizeof(struct cohort_run);
    struct reader reader;
    reader.count = 0;
    reader.is_full = false;
    reader.limit =
        MIN((*budget - MIN(*budget, reserve)) / sizeof(struct source_read), RUN_READINGS_MAX);
    for (size_t i = 0; i < run->record_count; i++)
        note_record(run->records[i], &reader);
    family_exposure_visit_evidence(exposure, run->id, note_record, &reader);
    *budget -= reader.count * sizeof(struct source_read);
    const struct cohort_run member = {
        .task = name_hash(run->id),
        .parent = name_hash(run_text(run, FIELD_PARENT_TASK)),
        .principal = name_hash(run_text(run, FIELD_PRINCIPAL)),
        .day = (int32_t)(mark->time / G_TIME_SPAN_DAY),
        .first_read = cohort->readings->len,
        .read_count = (uint16_t)reader.count,
        .has_failed = mark->ending == ENDING_FAILURE,
        .has_untracked = reader.is_full,
    };
    g_array_append_val(cohort->members, member);
    g_array_append_vals(cohort->readings, reader.readings, (guint)reader.count);
    return true;
}

void cohort_readings(const struct cohort *cohort, guint index, int64_t time, GArray *readings)
{
    const struct cohort_run *member = cohort_member(cohort, index);
    for (guint i = 0; i < member->read_count; i++) {
        const struct source_read *read =
            &g_array_index(cohort->readings, struct source_read, member->first_read + i);
        if (read->time <= time)
            g_array_append_vals(readings, read, 1);
    }
    if (member->has_untracked)
        g_array_append_vals(readings, &(struct source_read){ .source = SOURCE_UNTRACKED }, 1);
}

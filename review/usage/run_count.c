#include "review/usage/run_count.h"

#include "event/timestamp.h"

void run_count_add(struct run_count *self, const struct run_mark *run, uint64_t record)
{
    if (run_count_has(self, run))
        return;
    self->latest_serial = run->serial;
    if (self->record_count < RUN_COUNT_RECORDS_MAX) {
        size_t at = self->record_count++;
        for (; at > 0 && self->records[at - 1] > record; at--)
            self->records[at] = self->records[at - 1];
        self->records[at] = record;
    }
    if (!run->is_task)
        return;
    const bool is_first = run_count_total(self) == 0;
    self->first = is_first ? run->time : MIN(self->first, run->time);
    self->last = is_first ? run->time : MAX(self->last, run->time);
    self->runs[run->ending]++;
}

uint64_t run_count_days(const struct run_count *self)
{
    return (uint64_t)((self->last - self->first) / G_TIME_SPAN_DAY);
}

json_t *run_count_counts_json(const struct run_count *self)
{
    return json_pack("{sI sI sI sI}", "total", (json_int_t)run_count_total(self), "successful",
                     (json_int_t)self->runs[ENDING_SUCCESS], "failed",
                     (json_int_t)self->runs[ENDING_FAILURE], "excluded",
                     (json_int_t)self->runs[ENDING_EXCLUDED]);
}

json_t *run_count_evidence_json(const struct run_count *self)
{
    json_t *evidence = json_pack("{so}", "runs", run_count_counts_json(self));
    if (run_count_total(self) > 0) {
        char time[TIMESTAMP_SIZE];
        json_object_set_new(evidence, "first", json_string(timestamp_format(self->first, time)));
        json_object_set_new(evidence, "last", json_string(timestamp_format(self->last, time)));
    }
    json_t *records = json_array();
    for (size_t i = 0; i < self->record_count; i++)
        json_array_append_new(records, json_integer((json_int_t)self->records[i]));
    json_object_set_new(evidence, "records", records);
    return evidence;
}

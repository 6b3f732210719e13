#include "review/usage/run_count.h"

#include "event/timestamp.h"

void run_count_add(struct run_count *count, const struct run_mark *run, uint64_t record)
{
    if (run_count_has(count, run))
        return;
    count->latest_serial = run->serial;
    if (count->record_count < RUN_COUNT_RECORDS_MAX) {
        size_t at = count->record_count++;
        for (; at > 0 && count->records[at - 1] > record; at--)
            count->records[at] = count->records[at - 1];
        count->records[at] = record;
    }
    if (!run->is_task)
        return;
    const bool is_first = run_count_total(count) == 0;
    count->first = is_first ? run->time : MIN(count->first, run->time);
    count->last = is_first ? run->time : MAX(count->last, run->time);
    count->runs[run->ending]++;
}

uint64_t run_count_days(const struct run_count *count)
{
    return (uint64_t)((count->last - count->first) / G_TIME_SPAN_DAY);
}

json_t *run_count_counts_json(const struct run_count *count)
{
    return json_pack("{sI sI sI sI}", "total", (json_int_t)run_count_total(count), "successful",
                     (json_int_t)count->runs[ENDING_SUCCESS], "failed",
                     (json_int_t)count->runs[ENDING_FAILURE], "excluded",
                     (json_int_t)count->runs[ENDING_EXCLUDED]);
}

json_t *run_count_evidence_json(const struct run_count *count)
{
    json_t *evidence = json_pack("{so}", "runs", run_count_counts_json(count));
    if (run_count_total(count) > 0) {
        char time[TIMESTAMP_SIZE];
        json_object_set_new(evidence, "first", json_string(timestamp_format(count->first, time)));
        json_object_set_new(evidence, "last", json_string(timestamp_format(count->last, time)));
    }
    json_t *records = json_array();
    for (size_t i = 0; i < count->record_count; i++)
        json_array_append_new(records, json_integer((json_int_t)count->records[i]));
    json_object_set_new(evidence, "records", records);
    return evidence;
}

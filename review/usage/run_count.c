#include "review/usage/run_count.h"

#include "event/timestamp.h"

void tally_add(struct tally *tally, const struct run_mark *run, uint64_t record)
{
    if (tally_has(tally, run))
        return;
    tally->latest_serial = run->serial;
    if (tally->record_count < TALLY_RECORDS_MAX) {
        size_t at = tally->record_count++;
        for (; at > 0 && tally->records[at - 1] > record; at--)
            tally->records[at] = tally->records[at - 1];
        tally->records[at] = record;
    }
    if (!run->is_task)
        return;
    const bool is_first = tally_total(tally) == 0;
    tally->first = is_first ? run->time : MIN(tally->first, run->time);
    tally->last = is_first ? run->time : MAX(tally->last, run->time);
    tally->runs[run->ending]++;
}

uint64_t tally_days(const struct tally *tally)
{
    return (uint64_t)((tally->last - tally->first) / G_TIME_SPAN_DAY);
}

json_t *tally_counts_json(const struct tally *tally)
{
    return json_pack("{sI sI sI sI}", "total", (json_int_t)tally_total(tally), "successful",
                     (json_int_t)tally->runs[ENDING_SUCCESS], "failed",
                     (json_int_t)tally->runs[ENDING_FAILURE], "excluded",
                     (json_int_t)tally->runs[ENDING_EXCLUDED]);
}

json_t *tally_evidence_json(const struct tally *tally)
{
    json_t *evidence = json_pack("{so}", "runs", tally_counts_json(tally));
    if (tally_total(tally) > 0) {
        char time[TIMESTAMP_SIZE];
        json_object_set_new(evidence, "first", json_string(timestamp_format(tally->first, time)));
        json_object_set_new(evidence, "last", json_string(timestamp_format(tally->last, time)));
    }
    json_t *records = json_array();
    for (size_t i = 0; i < tally->record_count; i++)
        json_array_append_new(records, json_integer((json_int_t)tally->records[i]));
    json_object_set_new(evidence, "records", records);
    return evidence;
}

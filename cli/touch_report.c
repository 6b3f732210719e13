#include "cli/touch_report.h"

#include "event/timestamp.h"

json_t *time_to_json(int64_t time)
{
    char text[TIMESTAMP_SIZE];
    return json_string(timestamp_format(time, text));
}

static json_t *value_to_json(const struct event *record, enum field_id id)
{
    switch (fields[id].type) {
    case TYPE_TIME:
        return time_to_json(event_number(record, id));
    case TYPE_INTEGER:
        return json_integer(event_number(record, id));
    case TYPE_ENUM:
        return json_string(event_choice(record, id));
    default:
        return json_string(event_text(record, id));
    }
}

json_t *fields_to_json(const struct event *record, field_set wanted)
{
    json_t *object = json_object();
    FOR_EACH_FIELD(id, wanted & record->present)
        json_object_set_new(object, fields[id].name, value_to_json(record, id));
    return object;
}

json_t *touch_count_to_json(json_t *object, const struct touch_count *count)
{
    json_object_update_new(
        object, json_pack("{sI sI sI sI sI sI sI sI sI}", "reads", (json_int_t)count->reads,
                          "changes", (json_int_t)count->changes, "other", (json_int_t)count->other,
                          "denied", (json_int_t)count->denied, "undecided",
                          (json_int_t)count->undecided, "unmeasured", (json_int_t)count->unmeasured,
                          "records", (json_int_t)count->records, "bytes_out",
                          (json_int_t)count->bytes_out, "bytes_in", (json_int_t)count->bytes_in));
    return object;
}

#include "event/row.h"

void row_encode(GString *out, const struct event *event, field_set wanted)
{
    put_le64(out, event->present & wanted);
    FOR_EACH_FIELD(id, event->present & wanted) {
        if (field_is_number(id))
            put_signed(out, event->values[id].number);
        else
            put_blob(out, event->values[id].text, event->values[id].size);
    }
}

bool value_is_well_formed(enum field_id id, struct value value)
{
    switch (fields[id].type) {
    case TYPE_ENUM:
        return value.number >= 1 && value.number <= fields[id].choice_count;
    case TYPE_TEXTS:
    case TYPE_ATTRS:
        return value.size == 0 || value.text[value.size - 1] == '\0';
    default:
        return true;
    }
}

void row_decode(struct cursor *in, struct event *event)
{
    const field_set present = cursor_le64(in);
    if (present & ~ALL_FIELDS)
        cursor_fail(in);
    FOR_EACH_FIELD(id, present & ALL_FIELDS) {
        struct value value = { 0 };
        if (field_is_number(id)) {
            value.number = cursor_signed(in);
        } else {
            const struct bytes blob = cursor_blob(in);
            value = (struct value){ .text = (const char *)blob.at, .size = blob.size };
        }
        if (!value_is_well_formed(id, value))
            cursor_fail(in);
        event_set(event, id, value);
    }
}

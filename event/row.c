#include "event/row.h"

void row_encode(GString *out, const struct event *event, field_set wanted)
{
    const field_set present = event->present & wanted;
    size_t room = 0;
    FOR_EACH_FIELD(id, present)
        room += VARINT_MAX_BYTES + (field_is_number(id) ? 0 : event->values[id].size + 1);
    put_le64(out, present);
    char *at = put_space(out, room);
    FOR_EACH_FIELD(id, present) {
        const struct value *value = &event->values[id];
        at = field_is_number(id) ? emit_signed(at, value->number)
                                 : emit_blob(at, value->text, value->size);
    }
    put_end(out, at);
}

void row_decode(struct cursor *from, struct event *event)
{
    struct cursor in = *from; /* a copy can stay in registers */
    const field_set present = cursor_le64(&in);
    if (present & ~ALL_FIELDS)
        cursor_fail(&in);
    event->present |= present & ALL_FIELDS;
    FOR_EACH_FIELD(id, present & ALL_FIELDS) {
        struct value value = { 0 };
        if (field_is_number(id)) {
            value.number = cursor_signed(&in);
        } else {
            const struct bytes blob = cursor_blob(&in);
            value = (struct value){ .text = (const char *)blob.at, .size = blob.size };
        }
        if (!value_is_well_formed(id, value))
            cursor_fail(&in);
        event->values[id] = value;
    }
    *from = in;
}

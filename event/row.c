#include "event/row.h"

enum {
    FIRST_WORD_FIELDS = 63
};

#define HAS_SECOND_WORD (UINT64_C(1) << FIRST_WORD_FIELDS)

_Static_assert(FIELD_COUNT <= FIRST_WORD_FIELDS + 64, "a field set is at most two words on disk");

inline void put_field_set(GString *out, field_set set)
{
    const uint64_t second = (uint64_t)((set & ALL_FIELDS) >> FIRST_WORD_FIELDS);
    put_le64(out, (uint64_t)set | (second ? HAS_SECOND_WORD : 0));
    if (second)
        put_le64(out, second);
}

inline field_set cursor_field_set(struct cursor *in)
{
    const uint64_t first = cursor_le64(in);
    const uint64_t second = first & HAS_SECOND_WORD ? cursor_le64(in) : 0;
    const field_set set = (first & ~HAS_SECOND_WORD) | (field_set)second << FIRST_WORD_FIELDS;
    if (set & ~ALL_FIELDS || second > ALL_FIELDS >> FIRST_WORD_FIELDS)
        cursor_fail(in);
    return set & ALL_FIELDS;
}

void row_encode(GString *out, const struct event *event, field_set wanted)
{
    const field_set present = event->present & wanted;
    size_t reserved = 0;
    FOR_EACH_FIELD(id, present)
        reserved += VARINT_MAX_BYTES + (field_is_number(id) ? 0 : event->values[id].size + 1);
    put_field_set(out, present);
    char *at = put_space(out, reserved);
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
    const field_set present = cursor_field_set(&in);
    event->present |= present;
    FOR_EACH_FIELD(id, present) {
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

void attributed_row_encode(GString *out, const struct event *record, field_set wanted)
{
    row_encode(out, record, wanted);
    put_u8(out, (uint8_t)(record->inherits_tenant | record->inherits_principal << 1));
}

void attributed_row_decode(struct cursor *in, struct event *record)
{
    event_init(record);
    row_decode(in, record);
    const uint8_t inherited = cursor_u8(in);
    record->inherits_tenant = inherited & 1;
    record->inherits_principal = inherited & 2;
}

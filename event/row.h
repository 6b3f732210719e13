/* An event as compact bytes, for the log's tail, the catalog and queues between threads.
 *
 *     row       = field set | each value, lowest field first: a signed varint, or a blob
 *     field set = le64 with fields 0 to 62, and bit 63 if another le64 follows, with fields from 63
 *
 * Equal events give equal bytes. */
#pragma once

#include "base/bytes.h"
#include "event/event.h"

void put_field_set(GString *out, field_set set);

/* A field that this version does not know fails the cursor, and is left out. */
field_set cursor_field_set(struct cursor *in);

/* Appends those of the `wanted` fields that the event has. */
void row_encode(GString *out, const struct event *event, field_set wanted);

/* Adds the row's fields to the event, whose strings then point into the row. Bad bytes fail the
 * cursor. */
void row_decode(struct cursor *from, struct event *event);

/* Whether a value from disk is one that its field can have. */
static inline bool value_is_well_formed(enum field_id id, struct value value)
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

/* The same for an attributed record, with one more byte for the names that it inherited. Such rows
 * are never stored in the log. */
void attributed_row_encode(GString *out, const struct event *record, field_set wanted);
void attributed_row_decode(struct cursor *in, struct event *record);

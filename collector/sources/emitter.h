/* What a format makes events with. For each event: begin, set what is known, emit.
 *
 * Setting never fails, so that no odd value can keep an action out of the log: an empty text is
 * unknown, and a value that its field cannot take is dropped and the field named in `redacted`.
 * Only an event that ends up without a time, kind or component is refused. Texts are any bytes, and
 * are redacted and copied at once. A later value replaces an earlier one, but a list gains an
 * entry. */
#pragma once

#include "base/json/json_node.h"
#include "event/event_builder.h"

struct reading;
struct mapping;
struct source_format;

/* What the envelopes around an item say of it. */
struct delivery_note {
    bool is_wrapped;
    struct bytes time, id; /* may be empty */
};

void reading_begin(struct reading *reading, enum kind kind, enum component component);

void reading_set(struct reading *reading, enum field_id id, struct bytes text);

/* An integer, an epoch time of any unit, or an enum's value, of which 0 is unknown. */
void reading_set_number(struct reading *reading, enum field_id id, int64_t number);

/* A scalar; an array of them for a list; the first of an array for any other field. */
void reading_set_node(struct reading *reading, enum field_id id, struct node value);

void reading_set_attr(struct reading *reading, const char *name, struct bytes value);

/* Keeps only its digest and size. */
void reading_set_payload(struct reading *reading, struct bytes payload);

/* For a source that does not say when: sets the envelope's time, else the one that the door chose,
 * else the present. */
void reading_set_undated(struct reading *reading);

/* The text of a record's column or attribute by its name; empty if there is none. */
typedef struct bytes record_lookup(const void *record, const char *name);

/* Applies the operator's mapping, whose paths are looked up in the record, and passes the event on.
 * An event that is skipped or refused here is counted here. */
void reading_emit(struct reading *reading, record_lookup *lookup, const void *record);
void reading_emit_json(struct reading *reading, struct node record);

/* Counts a line or record that is the format's own, but no enforcement event. */
void reading_skip(struct reading *reading);

/* Refuses one record of an item, so that its neighbours can still be read. */
void reading_refuse(struct reading *reading, const char *cause);

/* node_text() of node_get(), and a formatted text. Both last as long as reading_arena(). */
struct bytes reading_text(struct reading *reading, struct node from, const char *path);
struct bytes reading_printf(struct reading *reading, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Texts joined, leaving out the empty ones. Unlike reading_printf(), it does not stop at NUL. */
struct bytes reading_join(struct reading *reading, const char *separator, const struct bytes *parts,
                          size_t count);
#define READING_JOIN(reading, separator, ...)                               \
    reading_join(reading, separator, (const struct bytes[]){ __VA_ARGS__ }, \
                 sizeof((const struct bytes[]){ __VA_ARGS__ }) / sizeof(struct bytes))

/* Scratch memory, until the item ends or the format resets it between two records. */
struct arena *reading_arena(struct reading *reading);

/* The event being built, for what the setters above do not cover. */
struct draft *reading_draft(struct reading *reading);

/* What the format's `open` made, and what the door knows of the encoding. Either may be NULL. */
void *reading_state(const struct reading *reading);
const char *reading_variant(const struct reading *reading);

/* Never NULL. */
const struct delivery_note *reading_delivery(const struct reading *reading);

/* Visits an item that is one record, or each record in its array named `list`. The reader fails as
 * a format's `read` does. */
typedef bool record_reader(struct reading *reading, struct node record, GError **error);
MUST_CHECK bool reading_each_record(struct reading *reading, struct bytes item, const char *list,
                                    record_reader *read, GError **error);

/* The operator's mapping, or NULL. */
const struct mapping *reading_mapping(const struct reading *reading);

/* Whether the mapping names the records to read, so that any other line is to be skipped. */
bool reading_is_selective(const struct reading *reading);

/* Reads and emits one of aalog's own events. */
MUST_CHECK bool reading_decode(struct reading *reading, struct bytes item, GError **error);

/* The intake's side. */

struct reading_listener {
    void (*event)(struct event *event, void *context);
    void (*unknown_key)(const char *name, void *context);
    void (*skipped)(void *context);
    void (*refused)(const char *cause, void *context);
};

/* Everything is borrowed for the reading's life. */
struct reading_options {
    const struct source_format *format;
    const struct mapping *mapping; /* NULL, or one that passed mapping_check() for the format */
    struct redactor *redactor;
    const char *variant;
    int64_t undated_time;
    const struct reading_listener *listener;
    void *context;
};

struct reading *reading_new(const struct reading_options *options);
void reading_free(struct reading *reading);

/* For the items from now on. The texts are borrowed while those are read. */
void reading_set_delivery(struct reading *reading, const struct delivery_note *note);

/* The format's `read`. */
MUST_CHECK bool reading_read(struct reading *reading, struct bytes item, GError **error);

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

struct emitter;
struct mapping;
struct source_format;

/* What the envelopes around an item say of it. */
struct delivery_note {
    bool is_wrapped;
    struct bytes time, id; /* may be empty */
};

void emitter_begin(struct emitter *emitter, enum kind kind, enum component component);

void emitter_set(struct emitter *emitter, enum field_id id, struct bytes text);

/* An integer, an epoch time of any unit, or an enum's value, of which 0 is unknown. */
void emitter_set_number(struct emitter *emitter, enum field_id id, int64_t number);

/* A scalar; an array of them for a list; the first of an array for any other field. */
void emitter_set_node(struct emitter *emitter, enum field_id id, struct node value);

void emitter_set_attr(struct emitter *emitter, const char *name, struct bytes value);

/* Keeps only its digest and size. */
void emitter_set_payload(struct emitter *emitter, struct bytes payload);

/* For a source that does not say when: sets the envelope's time, else the one that the door chose,
 * else the present. */
void emitter_set_undated(struct emitter *emitter);

/* The text of a record's column or attribute by its name; empty if there is none. */
typedef struct bytes record_lookup(const void *record, const char *name);

/* Applies the operator's mapping, whose paths are looked up in the record, and passes the event on.
 * An event that is skipped or refused here is counted here. */
void emitter_emit(struct emitter *emitter, record_lookup *lookup, const void *record);
void emitter_emit_json(struct emitter *emitter, struct node record);

/* Counts a line or record that is the format's own, but no enforcement event. */
void emitter_skip(struct emitter *emitter);

/* Refuses one record of an item, so that its neighbours can still be read. */
void emitter_refuse(struct emitter *emitter, const char *cause);

/* node_text() of node_get(), and a formatted text. Both last as long as emitter_arena(). */
struct bytes emitter_text(struct emitter *emitter, struct node from, const char *path);
struct bytes emitter_printf(struct emitter *emitter, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Texts joined, leaving out the empty ones. Unlike emitter_printf(), it does not stop at NUL. */
struct bytes emitter_join(struct emitter *emitter, const char *separator, const struct bytes *parts,
                          size_t count);
#define EMITTER_JOIN(emitter, separator, ...)                               \
    emitter_join(emitter, separator, (const struct bytes[]){ __VA_ARGS__ }, \
                 sizeof((const struct bytes[]){ __VA_ARGS__ }) / sizeof(struct bytes))

/* Scratch memory, until the item ends or the format resets it between two records. */
struct arena *emitter_arena(struct emitter *emitter);

/* The event being built, for what the setters above do not cover. */
struct event_builder *emitter_draft(struct emitter *emitter);

/* What the format's `open` made, and what the door knows of the encoding. Either may be NULL. */
void *emitter_state(const struct emitter *emitter);
const char *emitter_variant(const struct emitter *emitter);

/* Never NULL. */
const struct delivery_note *emitter_delivery(const struct emitter *emitter);

/* Visits an item that is one record, or each record in its array named `list`. The reader fails as
 * a format's `read` does. */
typedef bool record_reader(struct emitter *emitter, struct node record, GError **error);
MUST_CHECK bool emitter_each_record(struct emitter *emitter, struct bytes item, const char *list,
                                    record_reader *read, GError **error);

/* The operator's mapping, or NULL. */
const struct mapping *emitter_mapping(const struct emitter *emitter);

/* Whether the mapping names the records to read, so that any other line is to be skipped. */
bool emitter_is_selective(const struct emitter *emitter);

/* Reads and emits one of aalog's own events. */
MUST_CHECK bool emitter_decode(struct emitter *emitter, struct bytes item, GError **error);

/* The intake's side. */

struct emitter_listener {
    void (*event)(struct event *event, void *context);
    void (*unknown_key)(const char *name, void *context);
    void (*skipped)(void *context);
    void (*refused)(const char *cause, void *context);
};

/* Everything is borrowed for the reading's life. */
struct emitter_options {
    const struct source_format *format;
    const struct mapping *mapping; /* NULL, or one that passed mapping_check() for the format */
    struct redactor *redactor;
    const char *variant;
    int64_t undated_time;
    const struct emitter_listener *listener;
    void *context;
};

struct emitter *emitter_new(const struct emitter_options *options);
void emitter_free(struct emitter *emitter);

/* For the items from now on. The texts are borrowed while those are read. */
void emitter_set_delivery(struct emitter *emitter, const struct delivery_note *note);

/* The format's `read`. */
MUST_CHECK bool emitter_read(struct emitter *emitter, struct bytes item, GError **error);

/* A log record or a span, with the attributes that it inherits, and the conventions that make an
 * event of it. docs/otlp.md states the mapping. */
#pragma once

#include "collector/sources/reading.h"
#include "net/otlp_decode.h"

#define OWN_PREFIX "aalog."

/* From the most specific, which wins. */
enum otlp_level {
    OTLP_RECORD,
    OTLP_SCOPE,
    OTLP_RESOURCE,
    OTLP_LEVEL_COUNT,
};

struct otlp_attributes {
    GHashTable *by_key; /* of Otlp__KeyValue; the last of a repeated key */
    GPtrArray *own;     /* those that start with OWN_PREFIX */
    size_t own_bytes;
};

struct otlp_record {
    struct reading *reading;
    struct otlp_attributes levels[OTLP_LEVEL_COUNT];
    const Otlp__LogRecord *log; /* one of these two is NULL */
    const Otlp__Span *span;
};

void otlp_record_init(struct otlp_record *record, struct reading *reading);
void otlp_record_clear(struct otlp_record *record);

/* Replaces a level's attributes, and borrows the new ones. */
void otlp_record_load(struct otlp_record *record, enum otlp_level level,
                      Otlp__KeyValue *const *attributes, size_t count);

/* The attribute that wins, or NULL. */
const Otlp__KeyValue *otlp_find(const struct otlp_record *record, const char *key);

/* Texts last as long as the record. What is absent or not a scalar is empty. */
struct bytes otlp_value_text(const struct otlp_record *record, const Otlp__AnyValue *value);
struct bytes otlp_text(const struct otlp_record *record, const char *key);

/* The first of these attributes that has a text. */
struct bytes otlp_first_text(const struct otlp_record *record, const char *const *keys);
#define OTLP_FIRST(record, ...) otlp_first_text(record, (const char *const[]){ __VA_ARGS__, NULL })

/* Sets a field from the first of these attributes that has a text. */
#define OTLP_SET(record, id, ...) \
    reading_set((record)->reading, id, OTLP_FIRST(record, __VA_ARGS__))

/* A trace or span id in hex; empty if it has another size or is all zeros. */
struct bytes otlp_id_text(const struct otlp_record *record, ProtobufCBinaryData id, size_t size);

enum {
    TRACE_ID_BYTES = 16,
    SPAN_ID_BYTES = 8,
};

/* The conventions. Each begins an event and describes it, or is false if the record is not its. */
bool otlp_begin_agent_event(const struct otlp_record *record);
bool otlp_begin_genai_call(const struct otlp_record *record);

/* Whether the aalog.* attributes make an event of a record that follows no convention. */
bool otlp_declares_event(const struct otlp_record *record);

/* Sets the fields that aalog.* attributes name. Refuses what an event's JSON would be refused for.
 */
MUST_CHECK bool otlp_set_own_fields(const struct otlp_record *record, GError **error);

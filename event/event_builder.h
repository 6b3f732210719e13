/* Builds a validated and redacted event field by field, from JSON or any other format.
 *
 * Every call copies what it keeps. Strings may hold any bytes, and an empty one means unknown. An
 * invalid value is ERROR_INPUT, with a message that names the field and never quotes the value;
 * call event_builder_begin() again after it. Callers must not pass a `log_only` field. A builder
 * belongs to one thread. */
#pragma once

#include "base/json/json.h"
#include "event/redact/redact.h"

typedef struct event_builder EventBuilder;

/* Borrows the redactor. */
struct event_builder *event_builder_new(struct redactor *redactor);
void event_builder_free(struct event_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventBuilder, event_builder_free)

/* Starts a new event. The strings of the previous one become invalid. */
void event_builder_begin(struct event_builder *builder);

/* Parses a field of any type from a string. For a list, appends the string as an entry. */
MUST_CHECK bool event_builder_set_text(struct event_builder *builder, enum field_id id,
                                       const char *text, size_t size, GError **error);

/* Sets an integer, an enum by its value, or a time by an epoch number of any unit. */
MUST_CHECK bool event_builder_set_number(struct event_builder *builder, enum field_id id,
                                         int64_t number, GError **error);

/* Makes a list or attrs present, even if it stays empty. */
void event_builder_open(struct event_builder *builder, enum field_id id);

void event_builder_add_item(struct event_builder *builder, enum field_id id, const char *text,
                            size_t size);
void event_builder_add_attr(struct event_builder *builder, const char *name, size_t name_size,
                            const char *value, size_t value_size);

/* These undo a setter. FIELD_PAYLOAD_HMAC stands for the payload. */
void event_builder_unset(struct event_builder *builder, enum field_id id);
void event_builder_remove_attr(struct event_builder *builder, const char *name);

/* Sets every field of an event that is already redacted, whose strings must outlive the
 * result's. */
void event_builder_set_event(struct event_builder *builder, const struct event *event);

/* Sets payload_hmac and payload_bytes, whatever else is sent for them. */
void event_builder_set_payload(struct event_builder *builder, const void *bytes, size_t size);

/* Notes a key whose value is dropped, for `redacted`. */
void event_builder_add_unknown_key(struct event_builder *builder, const char *name, size_t size);

/* Validates the event, and truncates long lists. A duplicate attr or unknown key is refused
 * here. */
MUST_CHECK bool event_builder_finish(struct event_builder *builder, struct event *event,
                                     GError **error);

/* Once finished: the first LIST_MAX_ENTRIES unknown keys, redacted, sorted and ending in NULL. */
const char *const *event_builder_unknown_keys(const struct event_builder *builder);

/* Refuses a value that is not of the field's type. */
bool fail_wrong_type(enum field_id id, GError **error);

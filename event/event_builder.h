/* Builds a checked and redacted event piece by piece, from JSON or any other format.
 *
 * Every call copies what it keeps. Texts are any bytes, and an empty one means unknown. A refusal
 * is ERROR_INPUT, names the field and never repeats a value; begin again after it. Fields that only
 * the log sets may not be named. A draft belongs to one thread. */
#pragma once

#include "base/json/json.h"
#include "event/redact/redact.h"

typedef struct draft Draft;

/* Borrows the redactor. */
struct draft *draft_new(struct redactor *redactor);
void draft_free(struct draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* Starts an event, and ends the life of the last one's texts. */
void draft_begin(struct draft *draft);

/* Sets a field from any of its spellings. A list gains the text as an entry. */
MUST_CHECK bool draft_set_text(struct draft *draft, enum field_id id, const char *text, size_t size,
                               GError **error);

/* Sets an integer, an enum by its value, or a time by an epoch number of any unit. */
MUST_CHECK bool draft_set_number(struct draft *draft, enum field_id id, int64_t number,
                                 GError **error);

/* Sets a field as an event's JSON would. NULL means unknown. A real has only a double's digits. */
MUST_CHECK bool draft_set_json(struct draft *draft, enum field_id id, json_t *value,
                               GError **error);

/* Makes a list or attrs present, even if it stays empty. */
void draft_open(struct draft *draft, enum field_id id);

void draft_add_item(struct draft *draft, enum field_id id, const char *text, size_t size);
void draft_add_attr(struct draft *draft, const char *name, size_t name_size, const char *value,
                    size_t value_size);

/* Take back what was set. FIELD_PAYLOAD_HMAC stands for the payload. */
void draft_unset(struct draft *draft, enum field_id id);
void draft_remove_attr(struct draft *draft, const char *name);

/* Sets every field of an event that is already redacted, whose texts must outlive the result's. */
void draft_set_event(struct draft *draft, const struct event *event);

/* Sets payload_hmac and payload_bytes, whatever else is sent for them. */
void draft_set_payload(struct draft *draft, const void *bytes, size_t size);

/* Notes a key whose value is dropped, for `redacted`. */
void draft_add_unknown_key(struct draft *draft, const char *name, size_t size);

/* Checks the whole, and cuts lists. A repeated attr or unknown key is refused here. */
MUST_CHECK bool draft_finish(struct draft *draft, struct event *event, GError **error);

/* Once finished: the first LIST_MAX_ENTRIES unknown keys, redacted, sorted and ending in NULL. */
const char *const *draft_unknown_keys(const struct draft *draft);

/* Refuses a value that is not of the field's type. */
bool fail_wrong_type(enum field_id id, GError **error);

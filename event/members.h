/* Sorts and redacts the members of an object whose keys the producer chooses: `attrs`, and the
 * unknown keys of an event. */
#pragma once

#include "event/redact/redact.h"

/* The raw bytes that were sent, until members_redact() makes them C strings. */
struct member {
    const char *name, *value;
    uint32_t name_size, value_size;
};

/* `members` is an array of struct member, whose strings live in `arena`. */
void members_add(GArray *members, struct arena *arena, const char *name, size_t name_size,
                 const char *value, size_t value_size);

/* Redacts them, and leaves them in the order of RFC 8785. Where redaction makes names equal, a
 * marker after each later one tells them apart. False, with nothing redacted, if a name was sent
 * twice. */
bool members_redact(GArray *members, struct arena *arena, struct redactor *redactor);

/* Appends redacted members as the value of attrs, without the empty ones, and truncated to
 * LIST_MAX_ENTRIES. */
void members_append_attrs(GString *out, GArray *members, struct digester *digester);

/* Writes JSON straight into a buffer, for code that runs once for every record. Our own
 * documents and reports use jansson.
 * Keys must need no escaping. A NULL key is for an array's element, or for the outermost value,
 * which must start a line or follow a key. */
#pragma once

#include "base/bytes.h"

/* For a value that the caller appends itself. */
void write_key(GString *out, const char *key);

/* Writes nothing for NULL or "". The text must be UTF-8. */
void write_text(GString *out, const char *key, const char *text);
void write_number(GString *out, const char *key, int64_t number);
void write_hex(GString *out, const char *key, const uint8_t *bytes, size_t size);

/* A string member whose name and value may hold any bytes, or none. */
void write_member(GString *out, struct bytes name, struct bytes value);

/* Returns what end_object() needs to remove the object if it stayed empty. */
size_t begin_object(GString *out, const char *key);
void end_object(GString *out, size_t start);

void begin_array(GString *out, const char *key);
void end_array(GString *out);

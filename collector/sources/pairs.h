/* Turns a log line's NAME=VALUE pairs into a JSON object, which formats and mappings can read. */
#pragma once

#include "base/bytes.h"

/* Consumes a pair and the separator after it, and returns the name. The value may be bare, or in
 * double or single quotes. */
struct bytes pair_take(struct bytes *pairs, const char *separator, GString *value);

/* Adds a member to an object that is still open. The strings may hold any bytes. */
void object_put_member(GString *object, struct bytes name, struct bytes value);

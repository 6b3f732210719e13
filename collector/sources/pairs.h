/* Reads a log line's NAME=VALUE pairs. */
#pragma once

#include "base/bytes.h"

/* Consumes a pair and the separator after it, and returns the name. The value may be bare, or in
 * double or single quotes. */
struct bytes pair_take(struct bytes *pairs, const char *separator, GString *value);

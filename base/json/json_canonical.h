/* One form for JSON texts that mean the same to every reader, to take a digest of. */
#pragma once

#include "base/bytes.h"

/* Appends bytes, which are no JSON, that do not depend on white space, on how a string is escaped,
 * or on the order of an object's members. All else counts, also how a number is written, and the
 * order of keys that differ only in letter case. A text that is malformed, very deep or over 1 MiB
 * equals only itself. The form is stored in digests, and so must never change. */
void json_put_canonical(GString *out, struct bytes text);

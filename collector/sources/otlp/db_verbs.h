/* The verb of a database request, and its effect. */
#pragma once

#include "base/bytes.h"
#include "event/field.h"

struct db_verb {
    const char *name; /* from a fixed table, so never a part of the statement; NULL if unknown */
    enum effect effect;
};

/* `operation` is what the client calls it, and `statement` the text; either may be empty. The
 * effect is unknown wherever the statement could do more than its first word says. */
struct db_verb db_verb_find(struct bytes system, struct bytes operation, struct bytes statement);

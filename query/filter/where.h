/* The conditions of --where: FIELD=VALUE, or with != > >= < <=. The first sign ends the field, so
 * a value may hold any of them. */
#pragma once

#include "query/filter/filter.h"

/* A condition that cannot be read is ERROR_USAGE. */
MUST_CHECK bool where_add(struct filter *filter, struct redactor *redactor, const char *condition,
                          GError **error);

/* Where the value starts, in a condition that where_add() took. */
const char *where_value(const char *condition);

/* The conditions of --where: FIELD=VALUE, or with != > >= < <=. The first sign ends the field, so
 * a value may hold any of them. */
#pragma once

#include "query/filter/filter.h"

/* A condition that cannot be read is ERROR_USAGE. */
MUST_CHECK bool where_add(struct filter *filter, struct redactor *redactor, const char *condition,
                          GError **error);

/* Where the value starts, in a condition that where_add() took. */
const char *where_value(const char *condition);

/* The same if the condition compares a time, and otherwise NULL. */
const char *where_time(const char *condition);

/* Only create, update, delete and write. */
void filter_only_changes(struct filter *filter);

/* Leaves out aalog's own records and the spans that are not actions, unless the filter names kinds.
 */
void filter_default_kinds(struct filter *filter);

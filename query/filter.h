/* The conditions that a user puts on attributed records. A repeated field means either value;
 * different fields must all match. */
#pragma once

#include "event/redact.h"

typedef struct filter Filter;

/* Matches every record, log. kinds included. */
struct filter *filter_new(void);
void filter_free(struct filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* Adds FIELD=PATTERN, in which `*` is a wildcard and `\*` is not. The pattern is normalised as the
 * log's texts were. An unknown field or an impossible value is ERROR_USAGE. */
MUST_CHECK bool filter_add(struct filter *filter, struct redactor *redactor, const char *field,
                           const char *pattern, GError **error);

/* Adds a text that is already in its stored form, and has no wildcards. */
void filter_add_exact(struct filter *filter, enum field_id id, const char *text);

bool filter_matches(const struct filter *filter, const struct event *record);

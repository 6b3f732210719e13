/* Searches the log for a known value, such as a leaked secret: in clear, and as any digest or
 * marker that redaction would have left in its place. */
#pragma once

#include "base/bytes.h"
#include "event/redact/redact.h"

/* The `taken_as` of a marker that stands for only a part of the value. */
#define DIGEST_OF_PART "a part of it"

struct value_digest {
    const char *as;       /* "payload", "secret" or "cut" */
    const char *taken_as; /* how the value was taken, in a few words */
    char *text;
};

struct value_search {
    GArray *digests; /* of struct value_digest, each text once */
    char *clear;     /* the value itself, if a string could hold it; never to be shown */
};

struct value_search *value_search_new(struct redactor *redactor, struct bytes value);
void value_search_free(struct value_search *search);

typedef struct value_search ValueSearch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ValueSearch, value_search_free)

/* How the value appears in one field of a record, as in `as` or "clear"; NULL if it does not. */
const char *value_search_find(const struct value_search *search, const struct event *record,
                              enum field_id id);

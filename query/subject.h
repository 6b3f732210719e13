/* A person or a leaked value, in every spelling that the log may hold: as typed, normalised,
 * percent-encoded, under an alias, or as a marker or a payload's digest. ASCII case is ignored. */
#pragma once

#include "query/aliases.h"

typedef struct subject Subject;

/* Borrows the redactor and the aliases. */
struct subject *subject_new(struct redactor *redactor, const struct aliases *aliases);
void subject_free(struct subject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

void subject_add(struct subject *subject, const char *name);

/* In rising order. */
enum mention {
    MENTION_NONE,
    MENTION_PARTIAL, /* only inside a longer word, as "ann" is in "joanna" */
    MENTION_WHOLE,
};

/* In any text, list or attrs of the record. */
enum mention subject_find(const struct subject *subject, const struct event *record);

/* The text, redacted, with a marker for each mention. The caller frees the result. */
char *subject_conceal(const struct subject *subject, const char *text);

/* The subject of an erasure or a hold: a person or a leaked value, in every spelling that the log
 * may hold: in any letter case and Unicode form, normalised, percent-encoded, under an alias, or as
 * a marker or a payload's digest. A subject belongs to one thread. */
#pragma once

#include "query/attribution/aliases.h"

typedef struct subject Subject;

/* Borrows the redactor and the aliases. */
struct subject *subject_new(struct redactor *redactor, const struct aliases *aliases);
void subject_free(struct subject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

/* Names that are added later are not sought as digests, by which a guess could be confirmed. */
void subject_only_in_clear(struct subject *subject);

void subject_add(struct subject *subject, const char *name);

/* Adds one of the strings that subject_digests() gives. */
void subject_add_digest(struct subject *subject, const char *digest);

/* The spellings so far, which the subject owns: those in clear, as typed and normalised; and the
 * markers and payload digests, which reveal nothing. */
const GPtrArray *subject_names(const struct subject *subject);
const GPtrArray *subject_digests(const struct subject *subject);

/* How clearly a record mentions the subject, from least to most. */
enum mention {
    MENTION_NONE,
    MENTION_PARTIAL, /* only inside a longer name, as "ann" is in "joanna" and "jo-ann" */
    MENTION_UNCLEAR, /* perhaps in another's, as in "Jo Ann" or "/ann.lee": held, but not erased */
    MENTION_WHOLE,
};

#define SUBJECT_FIELDS (ALL_FIELDS & ~FIELD_BIT(FIELD_SALT))

/* Searches every string, list and attrs entry among the record's SUBJECT_FIELDS. */
enum mention subject_find(const struct subject *subject, const struct event *record);

/* The text, redacted, with a marker for each mention. The caller frees the result. */
char *subject_conceal(const struct subject *subject, const char *text);

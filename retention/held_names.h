/* The records that mention a held principal, as `erase --subject` would find them. A hold knows its
 * principal only by digest, so the name is first recovered: by digesting the names in the aliases,
 * then the log's principals, and if need be every name in any of its strings. */
#pragma once

#include "base/json/json.h"
#include "query/history.h"
#include "query/investigate/subject.h"

typedef struct held_names HeldNames;

/* `holds` has struct hold, with digests under `key`. `typed`, which may be NULL, has names to try
 * before the log's. */
MUST_CHECK struct held_names *held_names_load(struct record_source *source,
                                              const struct digest_key *key, const GArray *holds,
                                              const struct subject *typed, GError **error);
void held_names_free(struct held_names *held);

bool held_names_any(const struct held_names *held);

/* Takes an attributed record with SUBJECT_FIELDS, and applies each hold's period. */
enum mention held_names_find(const struct held_names *held, const struct event *record);

/* Adds to a new hold's document "words", the digests of each name as names_visit() would meet it
 * in a folded text, and "markers", which may stand for the subject where no text spells it. */
void held_names_describe(json_t *document, const struct subject *subject,
                         struct digester *digester);

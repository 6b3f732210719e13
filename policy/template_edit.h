/* Builds a revision: the JSON of a template's next version. template_from_json() validates the
 * result. */
#pragma once

#include "policy/template.h"

/* A copy of the document under the next version, as a new reference. */
json_t *revision_new(const struct template *base);

/* Takes the grant out of the revision and of its ratchet rules. A rule that is left without trigger
 * or target is removed. */
void revision_revoke(json_t *revision, const char *id);

/* Replaces the grant of the same id with a copy of this one. */
void revision_replace_grant(json_t *revision, const json_t *grant);

/* Adds a copy of the grant, which also joins every ratchet rule's `remove`. */
void revision_add_grant(json_t *revision, const json_t *grant);

/* Makes each use of the grant with that id need approval, or not. */
void revision_set_approval(json_t *revision, const char *id, bool is_required);

/* Adds the name of a list to the `optional` of a grant's document, or removes it. */
void grant_set_optional(json_t *grant, const char *list, bool is_optional);

/* The aliases file, in which the operator declares that several names are one principal. In the
 * file, a main name starts a line and its aliases follow on indented lines. NULL stands for no
 * aliases. */
#pragma once

#include "event/redact/redact.h"

#define ALIASES_FILE "aliases"

typedef struct aliases Aliases;

/* Converts a principal that a user typed to the form used in results: normalised as the log's
 * strings were, and case-folded if it is a mail address. The functions below take and return names
 * in this form. The caller frees it. */
char *principal_normalize(struct redactor *redactor, const char *typed);

/* Reads `path`, or if that is NULL the file "aliases" in the log's folder, which need not exist.
 */
MUST_CHECK struct aliases *aliases_load(const char *folder, const char *path,
                                        struct redactor *redactor, GError **error);
void aliases_free(struct aliases *aliases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aliases, aliases_free)

/* Every name of that principal, the main one first, ending in NULL; or NULL for a name that the
 * file does not have. They last as long as the aliases. */
const char *const *aliases_names(const struct aliases *aliases, const char *name);

/* Every name as the file spells it, not folded. The caller unrefs the array. */
GPtrArray *aliases_as_written(const struct aliases *aliases);

/* The main name, or else `name` itself, which may be NULL. */
const char *aliases_main(const struct aliases *aliases, const char *name);

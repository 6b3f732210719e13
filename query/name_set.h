/* A set of pairs of names, kept as secret 64-bit hashes so that millions of them fit in memory. A
 * collision, which nobody can arrange, makes it claim a pair too many. */
#pragma once

#include <glib.h>
#include <stdbool.h>

GHashTable *name_set_new(void);

/* `second` may be NULL. True if the pair is new. */
bool name_set_add(GHashTable *set, const char *first, const char *second);
bool name_set_has(GHashTable *set, const char *first, const char *second);

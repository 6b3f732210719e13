/* A set of pairs of strings, stored as keyed 64-bit hashes. A collision, which an attacker cannot
 * arrange, gives a false positive. A large set lives in a memory-mapped temporary file, not on the
 * heap. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct name_set NameSet;

struct name_set *name_set_new(void);
void name_set_free(struct name_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameSet, name_set_free)

/* `second` may be NULL. True if the pair is new. */
bool name_set_add(struct name_set *set, const char *first, const char *second);
bool name_set_has(const struct name_set *set, const char *first, const char *second);

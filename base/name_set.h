/* A set of pairs of names, kept as secret 64-bit hashes. A collision, which nobody can arrange,
 * makes it claim a pair too many. A large one lives in a mapped scratch file, not on the heap. */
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

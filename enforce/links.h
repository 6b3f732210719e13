/* Where a path leads on this machine, with its symbolic links as they stand now. */
#pragma once

#include "base/text.h"
#include "event/tools/tool_call.h"
#include "policy/call_decision.h"

/* Follows the links of an absolute path as the kernel does, but goes on where it does not exist.
 * NULL if that cannot be known: at a loop, a folder that we may not search, or a link of /proc,
 * which each process sees differently. The caller frees the result. */
char *path_resolve(const char *path);

/* The same for a program that removes dot segments first, as Node's path.resolve() does. */
char *path_resolve_normalised(const char *path);

/* A folder that a template's pattern names through a link. No grant covers what is behind it, but
 * a `deny` or a ratchet knows it by either name. */
struct linked_folder {
    const char *named, *real; /* file: URLs */
    const struct linked_folder *next;
};

/* Those of the task's template and of the baselines. The list lives in the arena. */
const struct linked_folder *linked_folders_find(const struct ceiling *ceiling, struct arena *arena);

/* Strings live in the arena, or are the target's. */
struct reached_target {
    const char *resource; /* to record, and to be covered by a grant */
    const char *named;    /* as the call wrote it, if that is not `resource` */
    bool is_unknown;      /* nobody can say where it leads */
    bool is_file;         /* it exists, and is not a folder */
};

/* Follows a target's links. Every name that it could be known by is added to `names`, of struct
 * other_name. */
struct reached_target target_reach(const struct target *target, const struct linked_folder *folders,
                                   GArray *names, struct arena *arena);

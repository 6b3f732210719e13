/* ${home} and ${project}: the folders of one task, which a pattern's path may start with. */
#pragma once

#include "base/arena.h"
#include "base/unzeroed.h"
#include "event/event.h"
#include "policy/patterns/pattern.h"

/* Each is a file: URL in normal form, without a final slash. Its text is NULL if it is unset. */
struct task_folders {
    struct location of[VARIABLE_COUNT];
};

/* From the start's attrs. NULL if it names neither, or is NULL. The result lives in the arena. */
const struct task_folders *task_folders_of(const struct event *start, struct arena *arena);

/* As a template writes it: "${home}". */
const char *variable_spelling(enum path_variable variable);

/* The variable that a pattern's path starts with, as in file://${home}/a or ${home}/a. `*rest` is
 * then what follows it. */
enum path_variable variable_of_pattern(const char *text, const char **rest);

struct pattern_buffer {
    char path[GLOB_MAX_BYTES + 1];
};

/* The pattern with its variable expanded into the buffer, for matching this resource. False if it
 * then matches nothing, as where the variable is unset. `folders` may be NULL. */
bool pattern_expand(struct location *pattern, const struct task_folders *folders,
                    const struct location *resource, struct pattern_buffer *buffer);

/* The same, but an unset variable stands for any path. */
void pattern_expand_widely(struct location *pattern, const struct task_folders *folders,
                           struct pattern_buffer *buffer);

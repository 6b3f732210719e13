/* Which part of a shell call a recorded event stands for. */
#pragma once

#include "event/event.h"
#include "event/tools/known_tools.h"

/* With the value "unknown", it marks a program whose arguments may name more than is recorded. */
#define TARGETS_ATTR "targets"

/* Says why a part of a line cannot be read. */
#define UNREADABLE_ATTR "unreadable"

/* Marks a part that its line may not have reached even if the call succeeded, such as a branch. */
#define CONDITIONAL_ATTR "conditional"

/* How often the line may start or reach a part, if more than once: a number, or "unknown". */
#define TIMES_ATTR "times"

/* The `command` of a call of nothing but builtins: the shell's own name for doing nothing. */
#define NO_COMMAND ":"

/* What the event must have been read with, besides `attrs` for the two marks above. */
#define SHELL_PART_FIELDS                                                               \
    (FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) | FIELD_BIT(FIELD_RESOURCE) | \
     FIELD_BIT(FIELD_COMMAND))

enum shell_part {
    PART_NONE, /* it is not of a shell */
    PART_PROGRAM,
    PART_TARGET,
    PART_UNREADABLE,
    PART_BUILTINS, /* a whole call that starts and touches nothing */
};

enum shell_part shell_part_of(const struct event *event);

bool event_has_unknown_targets(const struct event *event);

/* At least 1, or TIMES_UNKNOWN. */
unsigned event_times(const struct event *event);
void event_set_times(struct event *event, unsigned times, struct arena *arena);

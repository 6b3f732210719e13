/* The command table as a tree: "aalog", then "aalog template", then "aalog template add". Each
 * topic gets a man page, and a row in each shell's completion. */
#pragma once

#include "cli/command.h"

struct topic {
    char *name;                    /* with "aalog" */
    const char *word;              /* the last of the name */
    const struct command *command; /* NULL if only the topics below it can be run */
    GPtrArray *below;              /* of struct topic, borrowed */
};

/* Every topic, in the order of `aalog help`, with "aalog" first. The caller frees the array. */
GPtrArray *topics_list(void);

/* A line with no full stop, which the caller frees. */
char *topic_summary(const struct topic *topic);

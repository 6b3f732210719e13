/* Help, made from the command table. */
#pragma once

#include "cli/command.h"

/* Every command, under its group's heading. */
void help_overview(struct output *out);

/* The commands whose first word is `family`. */
void help_family(struct output *out, const char *family);

void help_command(struct output *out, const struct command *command);

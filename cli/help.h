/* Help, made from the command table. */
#pragma once

#include "cli/command.h"

/* Every command, under its group's heading. */
void help_overview(void);

/* The commands whose first word is `family`. */
void help_family(const char *family);

void help_command(const struct command *command);

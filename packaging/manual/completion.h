/* The rows of the completion scripts. Each is a branch of a `case`, which sets the variables that
 * aalog.bash.in or aalog.zsh.in describes. */
#pragma once

#include "packaging/manual/topic.h"

void bash_append_row(GString *out, const struct topic *topic);
void zsh_append_row(GString *out, const struct topic *topic);

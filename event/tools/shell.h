/* What a shell command runs. */
#pragma once

#include "base/text.h"

/* The name of the first program that a shell command runs, past assignments and wrappers such as
 * sudo, without its folder. It lies within `command`. Empty whenever that is not plain to see,
 * since a wrong guess could be a secret. */
struct bytes shell_program(struct bytes command);

/* Templates to begin with. They are the files of starters/, as a person would write them. */
#pragma once

#include "base/error.h"

/* An unknown name is ERROR_USAGE, with a message that lists the starters. */
MUST_CHECK const char *starter_text(const char *name, GError **error);

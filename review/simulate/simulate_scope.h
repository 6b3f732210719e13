/* Which runs a draft is replayed on. */
#pragma once

#include "query/log_reader.h"

/* A filter usually narrows the runs of the template with the draft's name. It selects runs by
 * itself when it names templates, or when no run has that name yet. */
MUST_CHECK bool filter_selects_alone(const struct log_reader *reader, const char *name, bool *alone,
                                     GError **error);

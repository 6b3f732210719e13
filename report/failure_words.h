/* Failed and timed-out actions, as every answer shows them. */
#pragma once

#include "base/phrase.h"
#include "query/investigate/failures.h"

/* "1 failed, 2 timed out"; nothing if there are none. */
struct phrase format_failures(struct failures failures);

/* "3 changes (1 failed)", or just the count. */
struct phrase with_failures(struct phrase count, struct failures failures);

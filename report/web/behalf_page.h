#pragma once

#include "query/investigate/behalf_answer.h"

/* A page with a chart, which the caller frees. `provenance` is from log_provenance(). */
GString *behalf_page_new(const struct behalf_answer *answer, const char *provenance);

/* A flag whose TIME decides what is removed. */
#pragma once

#include "cli/args.h"
#include "retention/clock_check.h"

/* Without the flag, the cutoff is no age, and `before` is INT64_MAX. */
MUST_CHECK bool read_cutoff(const struct args *args, const char *flag, struct cutoff *cutoff,
                            GError **error);

/* The greatest age that the filter asks of a record, by --until or by --where FIELD<AGE. */
MUST_CHECK bool read_filter_cutoff(const struct args *args, struct cutoff *cutoff, GError **error);

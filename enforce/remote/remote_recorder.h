/* The recorder of a harness with --to, which keeps no log. */
#pragma once

#include "enforce/recorder.h"

/* It makes no connection. */
MUST_CHECK struct recorder *remote_recorder_open(const struct recorder_options *options,
                                                 GError **error);

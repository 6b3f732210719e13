/* Sends a sink the records that it has refused before. */
#pragma once

#include "exporters/sink_sender.h"

/* Takes from the list what the sink now accepts, and what the log no longer holds. It does so for
 * as far as it got, if it fails. */
MUST_CHECK bool resend_set_aside(struct sink_sender *sender, struct store *store,
                                 const struct aliases *aliases, GError **error);

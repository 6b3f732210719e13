/* Makes an OCSF event fit a receiver's limit, so that no agent can hide an action by its size. */
#pragma once

#include <glib.h>

enum {
    OCSF_SHORTENED_MIN_BYTES = 4096 /* all but a crafted event can be made this small */
};

/* `event` holds one event. If that is larger than `limit`, its lists and longest texts are cut
 * until it fits, or until nothing more can go, and `unmapped.shortened_from` gives its old size. */
void ocsf_shorten(GString *event, size_t limit);

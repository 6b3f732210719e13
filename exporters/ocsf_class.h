/* Which OCSF class a record belongs to, and the attributes that are particular to each class. */
#pragma once

#include "event/event.h"

/* Writes the members that name the class and the activity, and those that the class adds. */
void ocsf_write_class(GString *out, const struct event *record);

/* Used where OCSF requires a name and the record has none. */
#define OCSF_UNKNOWN "unknown"

/* How `metadata` starts. */
#define OCSF_PRODUCT \
    "\"version\":\"1.8.0\",\"product\":{\"name\":\"aalog\",\"vendor_name\":\"aalog\"}"

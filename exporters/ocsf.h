/* Records as events of the Open Cybersecurity Schema Framework, 1.8.0. */
#pragma once

#include "exporters/format.h"

void ocsf_append(GString *out, const struct outgoing *record);

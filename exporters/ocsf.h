/* Records as events of the Open Cybersecurity Schema Framework, 1.8.0. */
#pragma once

#include "exporters/export_format.h"

/* In `unmapped`, for `is_outside_template`. */
#define OCSF_OUTSIDE_KEY "outside_template"

void ocsf_append(GString *out, const struct outgoing *record);

/* A Base Event that carries the signed note, with the fixed `metadata.uid` "checkpoint-SIZE-ROOT".
 */
void ocsf_append_checkpoint(GString *out, const struct outgoing_checkpoint *checkpoint);

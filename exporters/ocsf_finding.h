/* Audit findings as OCSF Detection Findings. */
#pragma once

#include "query/audit/audit.h"

/* Appends one event at the start of a line, with no line end. Its uid depends only on the log, the
 * rule and the records, so a SIEM can tell a finding that it has seen. */
void ocsf_append_audit_finding(GString *out, const struct audit_finding *finding,
                               const char *origin);

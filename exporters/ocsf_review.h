/* A review's proposals as OCSF IAM Analysis Findings, and its suspect runs as Detection Findings.
 */
#pragma once

#include "base/json/json.h"

#include <stdint.h>

/* An array with an event for each of those in a result of review_json(), as a new reference. */
json_t *ocsf_review_findings(const json_t *result, int64_t time);

/* Envoy's and Istio's text access logs. Columns get the names that Istio's JSON logs use. */
#pragma once

#include "collector/sources/line_layout.h"

/* The layouts to try: that of an Envoy format string, or else the defaults. Fails with ERROR_USAGE.
 */
MUST_CHECK GPtrArray *envoy_layouts_new(const char *logformat, GError **error);

MUST_CHECK bool envoy_line_split(const GPtrArray *layouts, struct bytes text, struct line *line);

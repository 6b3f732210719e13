/* Exports the records that match a filter, as lines in an export format. */
#pragma once

#include "exporters/export_format.h"
#include "query/history.h"

/* Receives one line, with its newline, borrowed for the call. */
typedef enum visit line_visitor(const GString *line, void *context, GError **error);

/* Visits the lines in log order. The history must be that of the snapshot. */
MUST_CHECK bool export_lines(struct snapshot *snapshot, struct history *history,
                             const struct filter *filter, const struct export_format *format,
                             line_visitor *visit, void *context, GError **error);

/* Records as OpenTelemetry log records, in protobuf. */
#pragma once

#include "base/bytes.h"
#include "exporters/export_format.h"

/* Each appends one LogRecord. The record must come attributed. */
void otlp_append(GString *out, const struct outgoing *record);
void otlp_append_checkpoint(GString *out, const struct outgoing_checkpoint *checkpoint);

/* Appends an ExportLogsServiceRequest that holds those LogRecords. */
void otlp_append_request(GString *out, const struct bytes *log_records, size_t count);

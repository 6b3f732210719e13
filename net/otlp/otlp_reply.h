/* The bodies with which an OTLP server answers. Both functions append to `out`. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum otlp_signal {
    OTLP_LOGS,
    OTLP_TRACES,
};

enum otlp_encoding {
    OTLP_PROTOBUF,
    OTLP_JSON,
};

/* An Export{Logs,Trace}ServiceResponse. With nothing rejected and a NULL or empty `message`, it
 * says full success; a message alone is a warning. */
void otlp_put_response(GString *out, enum otlp_encoding encoding, enum otlp_signal signal,
                       uint64_t rejected, const char *message);

/* A google.rpc.Status, the body of a 4xx or 5xx answer. `code` is a gRPC status code. */
void otlp_put_status(GString *out, enum otlp_encoding encoding, int code, const char *message);

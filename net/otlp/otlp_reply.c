#include "net/otlp/otlp_reply.h"

#include "base/bytes.h"
#include "base/json/json.h"
#include "net/otlp/otlp.pb-c.h"
#include "net/otlp/otlp_wire.h"

/* Takes `value`. */
static void put_json(GString *out, json_t *value)
{
    const size_t size = json_dumpb(value, NULL, 0, JSON_COMPACT);
    json_dumpb(value, put_space(out, size), size, JSON_COMPACT);
    json_decref(value);
}

void otlp_put_response(GString *out, enum otlp_encoding encoding, enum otlp_signal signal,
                       uint64_t rejected, const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message ? message : "", -1);
    const bool partial = rejected > 0 || *text;

    if (encoding == OTLP_PROTOBUF) {
        Otlp__PartialSuccess rest = OTLP__PARTIAL_SUCCESS__INIT;
        rest.rejected = (int64_t)rejected;
        rest.error_message = text;
        Otlp__ExportServiceResponse response = OTLP__EXPORT_SERVICE_RESPONSE__INIT;
        response.partial_success = partial ? &rest : NULL;
        wire_put_message(out, &response.base);
    } else if (partial) {
        g_autofree char *count = g_strdup_printf("%" G_GUINT64_FORMAT, rejected);
        put_json(out, json_pack("{s{ssss}}", "partialSuccess",
                                signal == OTLP_LOGS ? "rejectedLogRecords" : "rejectedSpans", count,
                                "errorMessage", text));
    } else {
        put_json(out, json_object());
    }
}

void otlp_put_status(GString *out, enum otlp_encoding encoding, int code, const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message ? message : "", -1);
    if (encoding == OTLP_JSON) {
        put_json(out, json_pack("{siss}", "code", code, "message", text));
        return;
    }
    Otlp__RpcStatus status = OTLP__RPC_STATUS__INIT;
    status.code = code;
    status.message = text;
    wire_put_message(out, &status.base);
}

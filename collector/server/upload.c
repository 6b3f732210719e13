#include "collector/server/upload.h"

#include "collector/server/delivery.h"
#include "collector/server/workers.h"

static bool check_encoding(struct call *call, const char *header)
{
    static const char *const known[] = { "identity", "gzip", "x-gzip", "zstd", NULL };
    const char *given = exchange_header(call->exchange, header);
    g_autofree char *encoding = given && *given ? g_ascii_strdown(given, -1) : NULL;
    return !encoding || g_strv_contains(known, encoding) ||
           call_refuse(call, HTTP_UNSUPPORTED_TYPE, "%s must be gzip, zstd or identity", header);
}

bool upload_check(struct call *call)
{
    if (call->route->dialect == DIALECT_OTLP_HTTP && !call_has_type(call, JSON_TYPE) &&
        !call_has_type(call, PROTOBUF_TYPE))
        return call_refuse(call, HTTP_UNSUPPORTED_TYPE,
                           "content-type must be " PROTOBUF_TYPE " or " JSON_TYPE);
    return check_encoding(call, "content-encoding") && check_encoding(call, "grpc-encoding");
}

static bool add_parameter(const char *name, const char *value, void *mapping, GError **error)
{
    return mapping_add(mapping, name, value, error);
}

/* For senders whose URL is fixed, such as a hook. It is filled from environment variables, so a
 * pair without a value is no mistake. */
static bool add_header(const struct call *call, struct mapping *mapping, GError **error)
{
    const char *header = exchange_header(call->exchange, "aalog-set");
    g_auto(GStrv) pairs = g_strsplit(header ? header : "", ";", -1);
    for (char **pair = pairs; *pair; pair++) {
        const char *equals = strchr(g_strstrip(*pair), '=');
        const bool is_empty = equals ? equals[1] == '\0' : **pair == '\0';
        if (!is_empty && !mapping_add(mapping, "set", *pair, error))
            return false;
    }
    return true;
}

static void refuse_upload(struct call *call, enum http_status status, const GError *error)
{
    call_refuse(call, status, "%s", error->message);
    call_finish(call);
}

/* `import` may be NULL. */
static void upload_as(struct call *call, const char *format_name,
                      const struct import_config *import)
{
    static const char *const parameters[] = { "map", "set", NULL };
    g_autoptr(GError) error = NULL;
    const struct source_format *found = source_format_find(format_name, &error);
    if (!found) {
        refuse_upload(call, HTTP_NOT_FOUND, error);
        return;
    }
    /* Unlike a file, an OTLP body is one document: if it is malformed, it fails as a whole. */
    struct source_format format = *found;
    if (call->route->dialect != DIALECT_AALOG) {
        format.framing = FRAMING_WHOLE;
        format.choose_framing = NULL;
    }
    g_autoptr(Mapping) mapping = import_mapping(import, &error);
    if (mapping)
        mapping_set_tools(mapping, call->settings->tools);
    if (mapping && call_parameters(call, parameters, add_parameter, mapping, &error) &&
        add_header(call, mapping, &error) && mapping_check(mapping, found, &error))
        deliver(call, &format, mapping);
    else
        refuse_upload(call, HTTP_BAD_REQUEST, error);
}

void upload_events(struct call *call)
{
    if (exchange_query(call->exchange) || exchange_header(call->exchange, "aalog-set")) {
        call_refuse(call, HTTP_BAD_REQUEST, "to map or set fields, post to /v1/import/aalog");
        call_finish(call);
        return;
    }
    deliver(call, source_format_default(), NULL);
}

void upload_import(struct call *call)
{
    /* OPA adds this to the URL that it is given. */
    if (g_str_has_suffix(call->operand, "/logs"))
        *strrchr(call->operand, '/') = '\0';
    const struct import_config *import = config_import(call->settings->config, call->operand);
    upload_as(call, import ? import->format : call->operand, import);
}

void upload_otlp(struct call *call)
{
    static const char *const protobuf_formats[] = {
        [OTLP_LOGS] = "otlp-logs-proto",
        [OTLP_TRACES] = "otlp-traces-proto",
    };
    const bool is_json = call_otlp_encoding(call) == OTLP_JSON;
    upload_as(call, is_json ? "otlp" : protobuf_formats[call->route->signal],
              config_import(call->settings->config, "otlp"));
}

#include "collector/sources/http_fields.h"

enum effect effect_of_http_method(struct bytes method)
{
    static const struct {
        const char *method;
        enum effect effect;
    } methods[] = {
        { "GET", EFFECT_READ },        { "HEAD", EFFECT_READ },     { "OPTIONS", EFFECT_READ },
        { "TRACE", EFFECT_READ },      { "PROPFIND", EFFECT_READ }, { "POST", EFFECT_CREATE },
        { "PUT", EFFECT_WRITE },       { "PATCH", EFFECT_UPDATE },  { "DELETE", EFFECT_DELETE },
        { "CONNECT", EFFECT_CONNECT },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (method.size == strlen(methods[i].method) &&
            g_ascii_strncasecmp((const char *)method.at, methods[i].method, method.size) == 0)
            return methods[i].effect;
    return EFFECT_UNKNOWN;
}

enum outcome outcome_of_http_status(struct bytes status)
{
    if (status.size != 3 || status.at[0] < '1' || status.at[0] > '9' ||
        !g_ascii_isdigit(status.at[1]) || !g_ascii_isdigit(status.at[2]))
        return OUTCOME_UNKNOWN;
    if (text_is(status, "408") || text_is(status, "504"))
        return OUTCOME_TIMEOUT;
    return status.at[0] < '4' ? OUTCOME_SUCCESS : OUTCOME_FAILURE;
}

struct bytes bracketed_host(struct emitter *emitter, struct bytes host)
{
    if (!text_find(host, ":") || text_starts(host, "["))
        return host;
    return EMITTER_JOIN(emitter, "", text_of("["), host, text_of("]"));
}

#include "collector/sources/meaning.h"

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

struct bytes file_resource(struct emitter *emitter, struct bytes path)
{
    if (!text_starts(path, "/"))
        return path;
    g_autoptr(GString) url = g_string_new(NULL);
    file_uri_append(url, path);
    return EMITTER_JOIN(emitter, "", bytes_of(url));
}

static struct bytes resource_named(struct emitter *emitter, enum naming naming, struct bytes value)
{
    if (naming == NAMES_FILE)
        return file_resource(emitter, value);
    return naming == NAMES_PROGRAM ? shell_program(value) : value;
}

void known_tool_describe(struct emitter *emitter, const struct tool_meaning *tools,
                         struct bytes tool, struct node input)
{
    for (const struct tool_meaning *known = tools; known->name; known++) {
        if (!text_is(tool, known->name))
            continue;
        emitter_set_number(emitter, FIELD_EFFECT, known->effect);
        if (known->key)
            emitter_set(
                emitter, FIELD_RESOURCE,
                resource_named(emitter, known->naming, emitter_text(emitter, input, known->key)));
    }
}

void claude_tool_describe(struct emitter *emitter, struct bytes tool, struct node input)
{
    emitter_set(emitter, FIELD_OPERATION, tool);
    if (text_starts(tool, "mcp__")) {
        text_take_until(&tool, "__");
        const struct bytes server = text_take_until(&tool, "__");
        emitter_set(emitter, FIELD_RESOURCE, EMITTER_JOIN(emitter, "", text_of("mcp://"), server));
        return;
    }
    known_tool_describe(emitter, claude_tools, tool, input);
}

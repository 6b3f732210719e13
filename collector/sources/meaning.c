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

/* A file's name may hold the marks that would start a URL's query or fragment. */
struct bytes file_resource(struct reading *reading, struct bytes path)
{
    if (!text_starts(path, "/"))
        return path;
    g_autoptr(GString) url = g_string_new("file://");
    for (size_t i = 0; i < path.size; i++) {
        if (path.at[i] == '%' || path.at[i] == '?' || path.at[i] == '#')
            g_string_append_printf(url, "%%%02X", path.at[i]);
        else
            put_u8(url, path.at[i]);
    }
    return READING_JOIN(reading, "", bytes_of(url));
}

static struct bytes as_given(struct reading *reading, struct bytes value)
{
    (void)reading;
    return value;
}

static struct bytes program_of(struct reading *reading, struct bytes command)
{
    (void)reading;
    return shell_program(command);
}

static const struct claude_tool {
    const char *name;
    enum effect effect;
    const char *key; /* of its input, that names the resource */
    struct bytes (*resource)(struct reading *reading, struct bytes value);
} claude_tools[] = {
    { "Read", EFFECT_READ, "file_path", file_resource },
    { "Glob", EFFECT_READ, "path", file_resource },
    { "Grep", EFFECT_READ, "path", file_resource },
    { "LS", EFFECT_READ, "path", file_resource },
    { "NotebookRead", EFFECT_READ, "notebook_path", file_resource },
    { "Write", EFFECT_WRITE, "file_path", file_resource },
    { "Edit", EFFECT_UPDATE, "file_path", file_resource },
    { "MultiEdit", EFFECT_UPDATE, "file_path", file_resource },
    { "NotebookEdit", EFFECT_UPDATE, "notebook_path", file_resource },
    { "Bash", EFFECT_EXECUTE, "command", program_of },
    { "PowerShell", EFFECT_EXECUTE, "command", program_of },
    { "WebFetch", EFFECT_READ, "url", as_given },
    { "WebSearch", EFFECT_READ, NULL, NULL },
    { "ReadMcpResourceTool", EFFECT_READ, "uri", as_given },
    { "Task", EFFECT_EXECUTE, "subagent_type", as_given },
    { "Agent", EFFECT_EXECUTE, "subagent_type", as_given },
    { "Skill", EFFECT_EXECUTE, "skill", as_given },
};

void claude_tool_describe(struct reading *reading, struct bytes tool, struct node input)
{
    reading_set(reading, FIELD_OPERATION, tool);
    if (text_starts(tool, "mcp__")) {
        text_take_until(&tool, "__");
        const struct bytes server = text_take_until(&tool, "__");
        reading_set(reading, FIELD_RESOURCE, READING_JOIN(reading, "", text_of("mcp://"), server));
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(claude_tools); i++) {
        const struct claude_tool *known = &claude_tools[i];
        if (!text_is(tool, known->name))
            continue;
        reading_set_number(reading, FIELD_EFFECT, known->effect);
        if (known->key)
            reading_set(reading, FIELD_RESOURCE,
                        known->resource(reading, reading_text(reading, input, known->key)));
    }
}

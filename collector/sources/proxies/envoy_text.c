#include "collector/sources/proxies/envoy_text.h"

#define OPENING "[%START_TIME%] \"%METHOD% %PATH% %PROTOCOL%\" %RESPONSE_CODE% %RESPONSE_FLAGS% "
#define MIDDLE                                                                                \
    "%BYTES_RECEIVED% %BYTES_SENT% %DURATION% %UPSTREAM_SERVICE_TIME% \"%X_FORWARDED_FOR%\" " \
    "\"%USER_AGENT%\" \"%REQUEST_ID%\" \"%AUTHORITY%\" \"%UPSTREAM_HOST%\""

static const char *const default_formats[] = {
    OPENING MIDDLE,
    /* Istio */
    OPENING "%RESPONSE_CODE_DETAILS% %CONNECTION_TERMINATION_DETAILS% "
            "\"%UPSTREAM_TRANSPORT_FAILURE_REASON%\" " MIDDLE
            " %UPSTREAM_CLUSTER% %UPSTREAM_LOCAL_ADDRESS% %DOWNSTREAM_LOCAL_ADDRESS% "
            "%DOWNSTREAM_REMOTE_ADDRESS% %REQUESTED_SERVER_NAME% %ROUTE_NAME%",
    /* Istio before 1.9, whose quoted and last columns varied */
    OPENING "\"%UPSTREAM_TRANSPORT_FAILURE_REASON%\" " MIDDLE " %REST%",
    OPENING "\"%MIXER_STATUS%\" \"%UPSTREAM_TRANSPORT_FAILURE_REASON%\" " MIDDLE " %REST%",
};

static const char *const header_columns[][2] = {
    { ":METHOD", "method" },           { ":PATH", "path" },
    { ":AUTHORITY", "authority" },     { ":SCHEME", "scheme" },
    { "X-FORWARDED-PROTO", "scheme" }, { "X-ENVOY-ORIGINAL-PATH?:PATH", "path" },
    { "USER-AGENT", "user_agent" },    { "X-REQUEST-ID", "request_id" },
};

/* A command is NAME, NAME(ARGUMENT) or either with :LENGTH. A header's column has its name. */
static char *column_name(const char *command)
{
    const struct bytes name = { (const uint8_t *)command, strcspn(command, "(:") };
    if (text_is(name, "UPSTREAM_CLUSTER_RAW"))
        return g_strdup("upstream_cluster");
    if (command[name.size] != '(' || !text_is_one_of(name, "REQ REQUEST_HEADER REQ_WITHOUT_QUERY"))
        return g_ascii_strdown(command, (gssize)name.size);
    const char *argument = command + name.size + 1;
    g_autofree char *header = g_strndup(argument, strcspn(argument, ")"));
    for (size_t i = 0; i < G_N_ELEMENTS(header_columns); i++)
        if (g_ascii_strcasecmp(header, header_columns[i][0]) == 0)
            return g_strdup(header_columns[i][1]);
    return g_steal_pointer(&header);
}

static struct line_layout *parse_format(const char *format, GError **error)
{
    g_autoptr(LineLayout) layout = line_layout_new();
    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            line_layout_add_char(layout, *at);
            continue;
        }
        const char *command = at + 1;
        at = command + strcspn(command, "(%");
        at += *at == '(' ? strcspn(at, ")") : 0; /* a time's argument holds percent signs */
        at += strcspn(at, "%");
        if (!*at) {
            fail(error, ERROR_USAGE, "in the logformat, a %% is not closed");
            return NULL;
        }
        g_autofree char *command_text = g_strndup(command, (size_t)(at - command));
        g_autofree char *name = column_name(command_text);
        if (!line_layout_add_column(layout, name, error))
            return NULL;
    }
    /* Envoy does not escape the quotes in a header's value. */
    layout->free_text_column = line_layout_find(
        layout, line_layout_has(layout, "user_agent") ? "user_agent" : "traceparent");
    return g_steal_pointer(&layout);
}

static void free_layout(gpointer layout)
{
    line_layout_free(layout);
}

static bool check_columns(const struct line_layout *layout, GError **error)
{
    if (!line_layout_has(layout, "start_time"))
        return fail(error, ERROR_USAGE, "the logformat needs %%START_TIME%%");
    /* Without a method, every request would look like a TCP tunnel. */
    return !line_layout_has(layout, "protocol") || line_layout_has(layout, "method") ||
           fail(error, ERROR_USAGE, "the logformat has %%PROTOCOL%%, so it needs %%REQ(:METHOD)%%");
}

GPtrArray *envoy_layouts_new(const char *logformat, GError **error)
{
    g_autoptr(GPtrArray) layouts = g_ptr_array_new_with_free_func(free_layout);
    if (!logformat) {
        for (size_t i = 0; i < G_N_ELEMENTS(default_formats); i++)
            g_ptr_array_add(layouts, parse_format(default_formats[i], NULL));
        return g_steal_pointer(&layouts);
    }
    g_autofree char *format = g_strstrip(g_strdup(logformat));
    if (g_str_has_suffix(format, "\\n"))
        format[strlen(format) - strlen("\\n")] = '\0';
    struct line_layout *layout = parse_format(format, error);
    if (!layout)
        return NULL;
    g_ptr_array_add(layouts, layout);
    return check_columns(layout, error) ? g_steal_pointer(&layouts) : NULL;
}

static bool fits(const struct line *line)
{
    return line_value_is_number(line, "response_code") &&
           line_value_is_number(line, "bytes_received") &&
           line_value_is_number(line, "bytes_sent") && line_value_is_number(line, "duration") &&
           !text_starts(line_value(line, "response_code_details"), "\"");
}

bool envoy_line_split(const GPtrArray *layouts, struct bytes text, struct line *line)
{
    for (guint i = 0; i < layouts->len; i++)
        if (line_split(layouts->pdata[i], text, line) && fits(line))
            return true;
    return false;
}

#include "enforce/mcp/mcp_message.h"

#include "base/json/json.h"
#include "base/json/json_strict.h"
#include "event/tools/tools.h"

enum {
    META_MAX_BYTES = 1 << 20
};

struct node mcp_message_of(struct bytes line)
{
    while (line.size > 0 && g_ascii_isspace(line.at[0]))
        line = (struct bytes){ line.at + 1, line.size - 1 };
    return (struct node){ line };
}

bool mcp_is_request(struct node message)
{
    return node_exists(node_member(message, "method")) && node_exists(node_member(message, "id"));
}

bool mcp_is_response(struct node message)
{
    return node_type(message) == NODE_OBJECT && !node_exists(node_member(message, "method"));
}

/* The text "1" is another id than the number, but a server may answer 1.0 with 1. */
char *mcp_id_key(struct node id)
{
    g_auto(Arena) arena = { 0 };
    const struct bytes raw = node_text(id, &arena);
    const char *text = arena_copy(&arena, raw.at, raw.size);
    if (node_type(id) != NODE_LITERAL)
        return g_strconcat("\"", text, NULL);
    return g_strdup_printf("%.17g", g_ascii_strtod(text, NULL));
}

bool mcp_needs_decision(struct node message)
{
    static const char *const ungated[] = {
        "completion/complete",
        "initialize",
        "logging/setLevel",
        "ping",
        "prompts/list",
        "resources/list",
        "resources/subscribe",
        "resources/templates/list",
        "resources/unsubscribe",
        "server/discover",
        "subscriptions/listen",
        "tasks/cancel",
        "tasks/list",
        "tasks/update",
        "tools/list",
    };
    const struct node method = node_member(message, "method");
    if (!node_exists(method))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(ungated); i++)
        if (node_is(method, ungated[i]))
            return false;
    g_auto(Arena) arena = { 0 };
    struct bytes name = node_text(method, &arena);
    return !text_skip(&name, "notifications/") || mcp_is_request(message);
}

struct envelope {
    unsigned members; /* a bit for each that is known */
    bool has_unknown, repeats;
};

static void note_member(struct bytes name, struct node value G_GNUC_UNUSED, void *context)
{
    static const char *const known[] = { "jsonrpc", "id", "method", "params", "result", "error" };
    struct envelope *envelope = context;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (text_is(name, known[i])) {
            envelope->repeats |= envelope->members & 1U << i;
            envelope->members |= 1U << i;
            return;
        }
    envelope->has_unknown = true;
}

static struct envelope envelope_of(struct node message)
{
    struct envelope envelope = { 0 };
    node_visit_members(message, note_member, &envelope);
    return envelope;
}

/* Some readers end a line at a carriage return. */
static bool has_inner_return(struct bytes line)
{
    return line.size > 2 && memchr(line.at, '\r', line.size - 2);
}

bool mcp_envelope_is_plain(struct bytes line)
{
    struct node message;
    if (!node_parse_object(line, &message, NULL) || has_inner_return(line))
        return false;
    const struct envelope envelope = envelope_of(message);
    return !envelope.has_unknown && !envelope.repeats;
}

bool mcp_meta_is_plain(struct node request)
{
    const struct bytes meta = node_get(request, "params._meta").json;
    return meta.size == 0 || (meta.size <= META_MAX_BYTES && !has_inner_return(meta) &&
                              json_check_strict(meta, NULL, NULL, NULL));
}

void mcp_set_member(GString *line, const char *path, const char *name, const char *value)
{
    const struct node object = node_get(mcp_message_of(bytes_of(line)), path);
    const struct bytes old = node_member(object, name).json;
    const uint8_t *start = old.size > 0 ? old.at : object.json.at + 1;
    const bool is_empty = text_has_only(object.json, "{} \t");
    g_autofree char *text = old.size > 0
                                ? g_strdup(value)
                                : g_strdup_printf("\"%s\":%s%s", name, value, is_empty ? "" : ",");
    const gssize position = (const char *)start - line->str;
    g_string_insert(g_string_erase(line, position, (gssize)old.size), position, text);
}

char *mcp_find_ambiguity(struct bytes line)
{
    const struct node message = mcp_message_of(line);
    if (message.json.size == 0)
        return NULL;
    g_autoptr(GError) error = NULL;
    const char *fault = NULL;
    if (!tool_message_check(line, &error))
        fault = error->message;
    else if (node_type(message) == NODE_OBJECT)
        fault = envelope_of(message).has_unknown ? "it has an unknown member" : NULL;
    else
        fault = node_type(message) == NODE_ARRAY ? "it is a batch" : "it is not well-formed JSON";
    if (has_inner_return(line))
        fault = "it has a carriage return inside";
    return fault ? g_strconcat("the message is refused, since ", fault, NULL) : NULL;
}

static void visit_result(struct node result, node_visitor *visit, void *context)
{
    static const char *const paths[] = {
        "contents[*].uri",
        "content[*].resource.uri",
        "messages[*].content.resource.uri",
        "messages[*].content[*].resource.uri",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        node_visit(result, paths[i], visit, context);
}

void mcp_visit_embedded(struct node message, node_visitor *visit, void *context)
{
    const struct node body = node_member(message, mcp_is_response(message) ? "result" : "params");
    visit_result(body, visit, context);
    visit_result(node_member(body, "result"), visit, context); /* that of a job */
}

static bool is_valid_id(struct node id)
{
    return node_exists(id) &&
           (id.json.at[0] == '"' || id.json.at[0] == '-' || g_ascii_isdigit(id.json.at[0])) &&
           json_check_strict(id.json, NULL, NULL, NULL);
}

static void put_answer(GString *reply, struct node message, const char *member, const json_t *body)
{
    const struct node id = node_member(message, "id");
    g_string_append(reply, "{\"jsonrpc\":\"2.0\",");
    if (is_valid_id(id)) {
        g_string_append(reply, "\"id\":");
        put_bytes(reply, id.json.at, id.json.size);
        put_u8(reply, ',');
    }
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    g_string_append_printf(reply, "\"%s\":%s}\n", member, text);
}

void mcp_put_error(GString *reply, struct node message, enum mcp_error code, const char *why)
{
    g_autoptr(json_t) body = json_pack("{si ss}", "code", code, "message", why);
    put_answer(reply, message, "error", body);
}

void mcp_put_denial(GString *reply, struct node request, const char *why)
{
    if (!node_is(node_member(request, "method"), "tools/call") ||
        !is_valid_id(node_member(request, "id"))) {
        mcp_put_error(reply, request, MCP_DENIED, why);
        return;
    }
    g_autoptr(json_t) body = json_pack("{ss s[{ss ss}] sb}", "resultType", "complete", "content",
                                       "type", "text", "text", why, "isError", true);
    put_answer(reply, request, "result", body);
}

#include "enforce/mcp/mcp.h"

#include "base/hash_table.h"
#include "base/json/json.h"

enum {
    RPC_INVALID_REQUEST = -32600,
    RPC_DENIED = -32003,
    HINTS_MAX = 4096,
};

/* A request that the server has yet to answer. */
struct pending {
    GString *message; /* which the call borrows from */
    struct tool_call call;
    struct admitted_call admitted;
};

struct mcp {
    GMutex lock;
    struct gate *gate;
    const struct tool_map *tools;
    bool enforce;
    GHashTable *pending;   /* by id */
    GHashTable *read_only; /* the tools that say so of themselves */
};

static void pending_free(gpointer data)
{
    struct pending *pending = data;
    tool_call_clear(&pending->call);
    admitted_call_clear(&pending->admitted);
    g_string_free(pending->message, true);
    g_free(pending);
}

struct mcp *mcp_new(struct gate *gate, const struct tool_map *tools, bool enforce)
{
    struct mcp *mcp = g_new(struct mcp, 1);
    *mcp = (struct mcp){ .gate = gate,
                         .tools = tools,
                         .enforce = enforce,
                         .pending = string_map_new(g_free, pending_free),
                         .read_only = string_map_new(g_free, NULL) };
    g_mutex_init(&mcp->lock);
    return mcp;
}

void mcp_free(struct mcp *mcp)
{
    g_hash_table_unref(mcp->pending);
    g_hash_table_unref(mcp->read_only);
    g_mutex_clear(&mcp->lock);
    g_free(mcp);
}

static char *copy_text(struct node node, const char *prefix)
{
    g_auto(Arena) arena = { 0 };
    const struct bytes text = node_text(node, &arena);
    return g_string_free(
        g_string_append_len(g_string_new(prefix), (const char *)text.at, (gssize)text.size), false);
}

/* The number 1 and the text "1" are two ids. */
static char *key_of(struct node id)
{
    return copy_text(id, node_type(id) == NODE_STRING ? "\"" : "");
}

/* A tool's denial is a result, so that the model reads it. */
static void refuse(GString *reply, struct node message, bool is_tool, int code, const char *why)
{
    const struct node id = node_member(message, "id");
    if (!node_exists(id) || !node_exists(node_member(message, "method")))
        return;
    g_autoptr(json_t) body =
        is_tool ? json_pack("{ss s[{ss ss}] sb}", "resultType", "complete", "content", "type",
                            "text", "text", why, "isError", true)
                : json_pack("{si ss}", "code", code, "message", why);
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    g_string_append(reply, "{\"jsonrpc\":\"2.0\",\"id\":");
    put_bytes(reply, id.json.at, id.json.size);
    g_string_append_printf(reply, ",\"%s\":%s}\n", is_tool ? "result" : "error", text);
}

static void describe(const struct mcp *mcp, struct pending *pending, bool is_tool)
{
    const struct node message = { bytes_of(pending->message) };
    const struct node params = node_member(message, "params");
    struct tool_call *call = &pending->call;
    if (is_tool) {
        tool_call_init(call, node_member(params, "name"), node_member(params, "arguments"));
        tool_map_describe(mcp->tools, call, NULL);
        call->hint =
            g_hash_table_contains(mcp->read_only, call->operation) ? EFFECT_READ : EFFECT_UNKNOWN;
    } else {
        const struct node uri = node_member(params, "uri");
        tool_call_init(call, node_member(message, "method"), uri);
        tool_call_add(call, (struct target){ .effect = EFFECT_READ }, NAMES_TEXT, uri, NULL);
    }
}

static bool take_request(struct mcp *mcp, struct node message, const char *ruled_out,
                         GString *reply)
{
    const struct node method = node_member(message, "method");
    const bool is_tool = node_is(method, "tools/call");
    if (!is_tool && !node_is(method, "resources/read")) {
        if (ruled_out)
            refuse(reply, message, false, RPC_INVALID_REQUEST, ruled_out);
        return !ruled_out;
    }
    struct pending *pending = g_new0(struct pending, 1);
    pending->message = g_string_new_len((const char *)message.json.at, (gssize)message.json.size);
    describe(mcp, pending, is_tool);
    pending->admitted = gate_admit(mcp->gate, &pending->call, ruled_out);
    const bool allowed = !pending->admitted.refusal;
    if (!allowed)
        refuse(reply, message, is_tool, RPC_DENIED, pending->admitted.refusal);
    if (allowed && node_exists(node_member(message, "id")))
        g_hash_table_insert(mcp->pending, key_of(node_member(message, "id")), pending);
    else
        pending_free(pending);
    return allowed;
}

static void note_unknown_member(struct bytes name, struct node value G_GNUC_UNUSED, void *context)
{
    static const char *const known[] = { "jsonrpc", "id", "method", "params", "result", "error" };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (text_is(name, known[i]))
            return;
    *(const char **)context = "it has an unknown member";
}

/* Why a server might read the line otherwise than we do, or NULL. The caller frees it. */
static char *find_ambiguity(struct bytes line, struct node message)
{
    g_autoptr(GError) error = NULL;
    const char *fault = NULL;
    if (!tool_message_check(line, &error))
        fault = error->message;
    else if (node_type(message) == NODE_OBJECT)
        node_visit_members(message, note_unknown_member, (void *)&fault);
    else
        fault = node_type(message) == NODE_ARRAY ? "it is a batch" : "it is not well-formed JSON";
    /* Some readers end a line at a carriage return. */
    if (line.size > 2 && memchr(line.at, '\r', line.size - 2))
        fault = "it has a carriage return inside";
    return fault ? g_strconcat("the message is refused, since ", fault, NULL) : NULL;
}

static struct node trimmed(struct bytes line)
{
    while (line.size > 0 && g_ascii_isspace(line.at[0]))
        line = (struct bytes){ line.at + 1, line.size - 1 };
    return (struct node){ line };
}

bool mcp_from_client(struct mcp *mcp, struct bytes line, GString *reply)
{
    const struct node message = trimmed(line);
    if (message.json.size == 0)
        return true;
    g_autofree char *ambiguity = mcp->enforce ? find_ambiguity(line, message) : NULL;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mcp->lock);
    bool passes = take_request(mcp, message, ambiguity, reply);
    FOR_EACH_NODE(element, message)
        passes &= take_request(mcp, element, ambiguity, reply);
    if (!passes && reply->len == 0 && ambiguity)
        g_string_append_printf(
            reply, "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":%d,\"message\":\"%s\"}}\n",
            RPC_INVALID_REQUEST, ambiguity);
    return passes;
}

static void note_hints(struct mcp *mcp, struct node tools)
{
    FOR_EACH_NODE(tool, tools)
        if (node_is(node_get(tool, "annotations.readOnlyHint"), "true") &&
            g_hash_table_size(mcp->read_only) < HINTS_MAX)
            g_hash_table_add(mcp->read_only, copy_text(node_member(tool, "name"), ""));
}

/* A result that only asks for input, or promises a later one, has no outcome yet. */
static enum outcome outcome_of(struct node result)
{
    const struct node type = node_member(result, "resultType");
    if (!node_exists(result) || node_is(node_member(result, "isError"), "true"))
        return OUTCOME_FAILURE;
    const bool is_final =
        node_exists(type) ? node_is(type, "complete") : !node_exists(node_member(result, "task"));
    return is_final ? OUTCOME_SUCCESS : OUTCOME_UNKNOWN;
}

static void take_response(struct mcp *mcp, struct node message)
{
    /* The server's own requests count their ids apart. */
    if (node_type(message) != NODE_OBJECT || node_exists(node_member(message, "method")))
        return;
    const struct node result = node_member(message, "result");
    g_autofree char *key = key_of(node_member(message, "id"));
    const struct pending *pending = g_hash_table_lookup(mcp->pending, key);
    if (!pending) {
        note_hints(mcp, node_member(result, "tools"));
        return;
    }
    gate_settle(mcp->gate, &pending->call, &pending->admitted, outcome_of(result),
                node_exists(result) ? result.json : node_member(message, "error").json);
    g_hash_table_remove(mcp->pending, key);
}

void mcp_from_server(struct mcp *mcp, struct bytes line)
{
    const struct node message = trimmed(line);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mcp->lock);
    take_response(mcp, message);
    FOR_EACH_NODE(element, message)
        take_response(mcp, element);
}

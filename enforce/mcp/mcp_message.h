/* What can be told from one MCP message alone, and the answers that aalog itself gives. */
#pragma once

#include "base/json/json_node.h"

/* The line without its leading space. It need not be well formed. */
struct node mcp_message_of(struct bytes line);

bool mcp_is_request(struct node message);
bool mcp_is_response(struct node message);

/* The same text for ids that mean the same. The caller frees it. */
char *mcp_id_key(struct node id);

/* False for a response, a notification, and the methods that only list or negotiate. */
bool mcp_needs_decision(struct node message);

/* Why a server might read the client's line otherwise than we do, or NULL. The caller frees it. */
char *mcp_find_ambiguity(struct bytes line);

/* The same question in two cheaper forms. The first asks only whether a server's line is one object
 * that has known members, each once. The second asks only about a request's `_meta`. */
bool mcp_envelope_is_plain(struct bytes line);
bool mcp_meta_is_plain(struct node request);

/* Replaces or adds a member of the object at that path in the line. `value` is JSON. */
void mcp_set_member(GString *line, const char *path, const char *name, const char *value);

/* Visits the URI of each resource whose content a server's message holds. */
void mcp_visit_embedded(struct node message, node_visitor *visit, void *context);

enum mcp_error {
    MCP_INVALID_REQUEST = -32600,
    MCP_DENIED = 403, /* the codes from -32768 to -32000 are reserved */
};

/* Appends a line that answers the request, or that takes the response's place. It has no id if the
 * message has none that is valid. */
void mcp_put_error(GString *reply, struct node message, enum mcp_error code, const char *why);

/* The same for a denied call. A tool's denial is a result, so that the model reads it. */
void mcp_put_denial(GString *reply, struct node request, const char *why);

#include "collector/sources/gke.h"

#include "base/json/json_writer.h"
#include "base/text.h"

/* The HTTP status behind each google.rpc.Code. */
static const char *const http_statuses[] = {
    "200", "499", "500", "400", "504", "404", "409", "403", "429",
    "400", "409", "400", "501", "500", "503", "500", "401",
};

static void put_object(GString *event, const char *name, const char *key, struct bytes value)
{
    g_string_append_printf(event, ",\"%s\":{", name);
    write_member(event, text_of(key), value);
    put_u8(event, '}');
}

static void put_node(GString *event, const char *name, struct node value)
{
    if (!node_exists(value))
        return;
    g_string_append_printf(event, ",\"%s\":", name);
    put_bytes(event, value.json.at, value.json.size);
}

/* From GROUP/VERSION/namespaces/NAMESPACE/RESOURCE/NAME/SUBRESOURCE. */
static void put_object_reference(GString *event, struct bytes name, struct bytes method)
{
    g_string_append(event, ",\"objectRef\":{");
    write_member(event, text_of("apiGroup"), text_take_until(&name, "/"));
    text_take_until(&name, "/");
    if (!text_find(method, ".namespaces.") && text_skip(&name, "namespaces/"))
        write_member(event, text_of("namespace"), text_take_until(&name, "/"));
    static const char *const parts[] = { "resource", "name", "subresource" };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        write_member(event, text_of(parts[i]), text_take_until(&name, "/"));
    put_u8(event, '}');
}

/* An entry leaves out a code of 0, and a `granted` that is false. */
static struct bytes status_of(struct emitter *emitter, struct node payload)
{
    int64_t code = 0;
    if (text_to_number(emitter_text(emitter, payload, "status.code"), &code) && code > 0)
        return text_of(code < (int64_t)G_N_ELEMENTS(http_statuses) ? http_statuses[code] : "500");
    const struct node check = node_get(payload, "authorizationInfo[0]");
    if (node_exists(check) && !node_is(node_member(check, "granted"), "true"))
        return text_of("403");
    return text_of(node_exists(node_member(payload, "status")) ? "200" : NULL);
}

struct node gke_audit_event(struct emitter *emitter, struct node entry)
{
    const struct node payload = node_member(entry, "protoPayload");
    const struct bytes method = emitter_text(emitter, payload, "methodName");
    if (!node_is(node_member(payload, "serviceName"), "k8s.io"))
        return (struct node){ 0 };
    const struct bytes name = emitter_text(emitter, payload, "resourceName");
    const bool only_begun = node_is(node_get(entry, "operation.first"), "true") &&
                            !node_is(node_get(entry, "operation.last"), "true");
    g_autoptr(GString) event = g_string_new("{");
    write_member(event, text_of("auditID"),
                 text_or(emitter_text(emitter, entry, "operation.id"),
                         emitter_text(emitter, entry, "insertId")));
    write_member(event, text_of("stage"),
                 text_of(only_begun ? "ResponseStarted" : "ResponseComplete"));
    write_member(event, text_of("verb"), text_after_last(method, "."));
    write_member(event, text_of("requestURI"), name);
    put_object_reference(event, name, method);
    put_object(event, "user", "username",
               emitter_text(emitter, payload, "authenticationInfo.principalEmail"));
    put_object(event, "impersonatedUser", "username",
               emitter_text(emitter, payload, "authenticationInfo.authoritySelector"));
    put_object(event, "responseStatus", "code", status_of(emitter, payload));
    put_node(event, "requestReceivedTimestamp", node_member(entry, "timestamp"));
    put_node(event, "annotations", node_member(entry, "labels"));
    put_node(event, "requestObject", node_member(payload, "request"));
    put_u8(event, '}');
    return (struct node){ EMITTER_JOIN(emitter, "", bytes_of(event)) };
}

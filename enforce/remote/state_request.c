#include "enforce/remote/state_request.h"

#include "enforce/remote/harness_routes.h"

void state_answer_clear(struct state_answer *answer)
{
    g_clear_pointer(&answer->document, json_decref);
}

static void put_parameter(GString *route, const char *prefix, const char *value)
{
    if (!value)
        return;
    g_string_append(route, prefix);
    g_string_append_uri_escaped(route, value, NULL, false);
}

/* A baseline that the collector has binds now, even if this machine's clock is behind. */
static void backdate_baselines(json_t *templates)
{
    const int64_t now = g_get_real_time();
    for (size_t i = 0; i < json_array_size(templates); i++) {
        json_t *entry = json_array_get(templates, i);
        if (json_is_true(json_object_get(entry, "baseline")) &&
            json_integer_value(json_object_get(entry, "registered")) > now)
            json_object_set_new(entry, "registered", json_integer(0));
    }
}

static struct state_answer read_state(const struct client_reply *reply, GError **error)
{
    struct state_answer answer = {
        .status = reply->status == HTTP_OK ? STATE_GIVEN : STATE_CHANGED,
        .document = json_loadb((const char *)reply->body.at, reply->body.size, 0, NULL),
    };
    if (json_unpack(answer.document, "{ss so so}", "version", &answer.version, "task", &answer.task,
                    "templates", &answer.templates) == 0) {
        answer.params_key = json_text_at(answer.document, "params_key");
        backdate_baselines(answer.templates);
        return answer;
    }
    state_answer_clear(&answer);
    fail(error, ERROR_FAILED, "the reply is not a collector's");
    return (struct state_answer){ STATE_UNSERVED, .may_be_stored = reply->status == HTTP_OK };
}

/* A collector of any release says what is wrong in JSON. */
static bool has_collectors_error(const struct client_reply *reply)
{
    g_autoptr(json_t) body = json_loadb((const char *)reply->body.at, reply->body.size, 0, NULL);
    return json_text_at(body, "error") != NULL;
}

/* Whether something on the way, such as a proxy or a rate limiter, kept the request from it. */
static bool was_turned_back(const struct client_reply *reply)
{
    return reply->status / 100 == 3 || reply->status == HTTP_PROXY_UNAUTHORIZED ||
           reply->status == HTTP_REQUEST_TIMEOUT || reply->status == HTTP_TOO_MANY_REQUESTS ||
           (reply->status == HTTP_NOT_FOUND && !has_collectors_error(reply));
}

struct state_answer state_request_send(struct collector_client *client,
                                       const struct state_request *request, GError **error)
{
    g_autoptr(GString) route = g_string_new(request->version ? DECISIONS_PATH : STATE_PATH);
    put_parameter(route, "?task=", request->task);
    put_parameter(route, "&template=", request->template);
    put_parameter(route, "&version=", request->version);
    const struct client_request http = { route->str, request->version ? NULL : "GET",
                                         .body = request->events };
    struct client_reply reply = { 0 };
    if (!collector_request(client, http, request->version ? "application/x-ndjson" : NULL, &reply,
                           error))
        return (struct state_answer){ STATE_AWAY, .may_be_stored = reply.was_sent };
    if (reply.status == HTTP_OK || reply.status == HTTP_CONFLICT)
        return read_state(&reply, error);
    if (reply.status == HTTP_NOT_FOUND)
        fail(error, ERROR_FAILED,
             "HTTP 404: it does not serve a task's state. Upgrade aalog there, or check the URL");
    else
        collector_fail_with(client, &reply, error);
    if (reply.status >= 500 || was_turned_back(&reply))
        return (struct state_answer){ STATE_AWAY, .may_be_stored = reply.status >= 500 };
    const bool is_refused = reply.status == HTTP_UNAUTHORIZED || reply.status == HTTP_FORBIDDEN;
    return (struct state_answer){ .status = is_refused ? STATE_REFUSED : STATE_UNSERVED };
}

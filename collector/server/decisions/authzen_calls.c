#include "collector/server/decisions/authzen_calls.h"

#include "base/json/json_writer.h"
#include "collector/server/decisions/authzen_request.h"
#include "collector/server/decisions/decider.h"
#include "collector/server/decisions/task_access.h"
#include "collector/server/workers.h"

struct authzen_call {
    struct call *call;
    struct authzen_request request;
    size_t answered; /* items; fewer than all once a semantic stops early */
};

/* The second type is what curl and Python send when they are given none. */
static bool check_content(struct call *call)
{
    const char *encoding = exchange_header(call->exchange, "content-encoding");
    if (encoding && g_ascii_strcasecmp(encoding, "identity") != 0)
        return call_refuse(call, HTTP_UNSUPPORTED_TYPE, "an evaluation may not be compressed");
    return !exchange_header(call->exchange, "content-type") || call_has_type(call, JSON_TYPE) ||
           call_has_type(call, "application/x-www-form-urlencoded") ||
           call_refuse(call, HTTP_BAD_REQUEST, "content-type must be " JSON_TYPE);
}

bool authzen_check(struct call *call)
{
    if (!(call->token->components >> COMPONENT_ENGINE & 1))
        return call_refuse(call, HTTP_FORBIDDEN,
                           "asking for a decision takes a token from \"aalog token add "
                           "--component engine\"");
    if (exchange_header(call->exchange, REQUEST_ID_HEADER) && !call_request_id(call))
        return call_refuse(call, HTTP_BAD_REQUEST,
                           "X-Request-ID must be at most %d bytes of UTF-8, without control "
                           "characters",
                           REQUEST_ID_MAX_BYTES);
    exchange_limit_body(call->exchange, EVALUATIONS_MAX_BYTES);
    return check_content(call);
}

/* A task that names no tenant is not the token's tenant's either, and so for the other limits. */
static bool token_may_ask_about(const struct live_task *task, const void *context)
{
    const struct token *token = context;
    const struct event *start = task->state.start;
    return !token_limit_on_task(token, task) &&
           (!token->tenant || event_has(start, FIELD_TENANT)) &&
           (!token->principal || event_has(start, FIELD_PRINCIPAL)) &&
           (!token->templates[0] || event_has(start, FIELD_TEMPLATE));
}

static struct asker asker_of(const struct token *token)
{
    const bool is_limited = token->tenant || token->principal || token->templates[0];
    return (struct asker){ token->name, token->tenant, token->principal,
                           is_limited ? token_may_ask_about : NULL, token };
}

static bool is_allowed(const struct authzen_item *item)
{
    return !item->fault && event_number(item->evaluation.action, FIELD_DECISION) == DECISION_ALLOW;
}

static bool decide(struct authority *authority, void *context, GError **error)
{
    struct authzen_call *asked = context;
    struct authzen_request *request = &asked->request;
    const struct asker asker = asker_of(asked->call->token);
    while (asked->answered < request->count) {
        struct authzen_item *item = &request->items[asked->answered++];
        if (!item->fault &&
            !evaluation_decide(&item->evaluation, authority, &asker, &request->memory, error))
            return false;
        if (request->semantic == (is_allowed(item) ? PERMIT_ON_FIRST_PERMIT : DENY_ON_FIRST_DENY))
            break;
    }
    return true;
}

static void write_fault(GString *out, const char *fault)
{
    const size_t start = begin_object(out, "error");
    write_number(out, "status", HTTP_BAD_REQUEST);
    write_text(out, "message", fault);
    end_object(out, start);
}

static void write_context(GString *out, const struct evaluation *evaluation)
{
    const struct event *action = evaluation->action;
    write_text(out, "reason", event_choice(action, FIELD_REASON));
    write_text(out, "message", evaluation->message);
    write_text(out, "rule", event_text(action, FIELD_RULE));
    if (event_has(action, FIELD_RATCHET))
        write_number(out, "ratchet", event_ratchet(action));
    if (evaluation->turned_to)
        write_number(out, "ratchet_after", evaluation->turned_to);
    write_text(out, "request", event_text(action, FIELD_REQUEST));
    if (event_number(action, FIELD_REASON) == REASON_APPROVAL)
        write_text(out, "params", event_text(action, FIELD_PARAMS));
}

static void write_item(GString *out, const struct authzen_item *item)
{
    const size_t start = begin_object(out, NULL);
    write_key(out, "decision");
    g_string_append(out, is_allowed(item) ? "true" : "false");
    const size_t context = begin_object(out, "context");
    if (item->fault)
        write_fault(out, item->fault);
    else
        write_context(out, &item->evaluation);
    end_object(out, context);
    end_object(out, start);
}

static void write_answer(GString *out, const struct authzen_call *asked)
{
    const bool is_batch = asked->request.is_batch;
    g_string_append(out, is_batch ? "{\"evaluations\":[" : "");
    for (size_t i = 0; i < asked->answered; i++)
        write_item(out, &asked->request.items[i]);
    g_string_append(out, is_batch ? "]}\n" : "\n");
}

static void count_decisions(const struct authzen_call *asked)
{
    struct metrics *metrics = asked->call->service->metrics;
    for (size_t i = 0; i < asked->answered; i++) {
        const struct authzen_item *item = &asked->request.items[i];
        if (item->fault)
            continue;
        const char *reason = event_choice(item->evaluation.action, FIELD_REASON);
        metrics_add(metrics, METRIC_DECISIONS,
                    LABELS(asked->call->token->name, reason ? reason : "allow"), 1);
    }
}

static void finish(struct authzen_call *asked)
{
    call_finish(asked->call);
    authzen_request_clear(&asked->request);
    g_free(asked);
}

static void answer(void *context, const GError *error)
{
    struct authzen_call *asked = context;
    if (error) {
        call_refuse_for_storage(asked->call, error);
    } else {
        write_answer(call_answer(asked->call, JSON_TYPE), asked);
        count_decisions(asked);
    }
    finish(asked);
}

static bool read_request(struct call *call, struct authzen_request *request)
{
    g_autoptr(GError) error = NULL;
    struct redactor *redactor =
        settings_borrow_redactor(call->settings, &call->service->digest_key, &error);
    if (!redactor)
        return call_refuse(call, HTTP_UNAVAILABLE, "%s", error->message);
    const bool is_read =
        authzen_request_read(request, exchange_body(call->exchange),
                             g_str_equal(call->route->path, EVALUATIONS_PATH), redactor, &error);
    settings_return_redactor(call->settings, redactor);
    return is_read || call_refuse(call, request->is_too_large ? HTTP_TOO_LARGE : HTTP_BAD_REQUEST,
                                  "%s", error->message);
}

void authzen_evaluate(struct call *call)
{
    struct authzen_call *asked = g_new0(struct authzen_call, 1);
    asked->call = call;
    if (read_request(call, &asked->request))
        decider_submit(call->service->decider, call->token->name,
                       (struct decider_job){ decide, answer, asked });
    else
        finish(asked);
}

/* A client sends its token where the document says, and a cache may keep it. So of the names that a
 * client can put in Host, only those of its own machine are repeated. NULL if the URL is not known.
 */
static char *own_url(const struct call *call)
{
    static const char *const local_names[] = { "localhost", "127.0.0.1", "[::1]" };
    const char *configured = call->settings->config->serve.public_url;
    if (configured)
        return g_strndup(configured,
                         strlen(configured) - (size_t)g_str_has_suffix(configured, "/"));
    const char *listening = call->service->url;
    const char *host = exchange_header(call->exchange, "host");
    for (size_t i = 0; host && i < G_N_ELEMENTS(local_names); i++)
        if (g_str_has_prefix(host, local_names[i]) &&
            g_str_equal(host + strlen(local_names[i]), strrchr(listening, ':')))
            return g_strconcat(g_uri_peek_scheme(listening), "://", host, NULL);
    const bool is_wildcard = strstr(listening, "//0.0.0.0:") || strstr(listening, "//[::]:");
    return is_wildcard ? NULL : g_strdup(listening);
}

void authzen_describe(struct call *call)
{
    g_autofree char *url = own_url(call);
    if (url) {
        g_autoptr(json_t) document =
            json_pack("{ss ss+ ss+}", "policy_decision_point", url, "access_evaluation_endpoint",
                      url, EVALUATION_PATH, "access_evaluations_endpoint", url, EVALUATIONS_PATH);
        call_answer_json(call, document);
    } else {
        call_refuse(call, HTTP_NOT_FOUND,
                    "the collector does not know its own URL; set public_url in [serve]");
    }
    call_finish(call);
}

#include "collector/server/decisions/harness_calls.h"

#include "collector/intake.h"
#include "collector/server/decisions/decider.h"
#include "collector/server/decisions/task_access.h"
#include "collector/server/workers.h"
#include "query/registry.h"

enum {
    DECISIONS_MAX_BYTES = 16 << 20,
};

struct harness_call {
    struct call *call;
    char *task, *template, *version; /* the last two may be NULL */
    GPtrArray *events;
    struct arena memory;
    char *fault;       /* why its body is refused, or NULL */
    const char *limit; /* of the token, which the task is outside; or NULL */
    size_t stored;
};

static void harness_call_finish(struct harness_call *request)
{
    call_finish(request->call);
    g_free(request->task);
    g_free(request->template);
    g_free(request->version);
    g_ptr_array_unref(request->events);
    arena_clear(&request->memory);
    g_free(request->fault);
    g_free(request);
}

bool harness_call_check(struct call *call)
{
    return call->token->components >> COMPONENT_HARNESS & 1 ||
           call_refuse(call, HTTP_FORBIDDEN,
                       "a harness needs a token from \"aalog token add --component harness\"");
}

static bool take_parameter(const char *name, const char *value, void *context, GError **error)
{
    struct harness_call *request = context;
    char **slot = g_str_equal(name, "task")       ? &request->task
                  : g_str_equal(name, "template") ? &request->template
                                                  : &request->version;
    if (*slot || !*value || !g_utf8_validate(value, -1, NULL))
        return fail(error, ERROR_USAGE, "give \"%s\" once, as text", name);
    *slot = g_strdup(value);
    return true;
}

static bool read_parameters(struct harness_call *request, bool has_events)
{
    struct call *call = request->call;
    const char *const names[] = { "task", "template", has_events ? "version" : NULL, NULL };
    g_autoptr(GError) error = NULL;
    if (!call_parameters(call, names, take_parameter, request, &error))
        return call_refuse(call, HTTP_BAD_REQUEST, "%s", error->message);
    if (!request->task || (has_events && !request->version))
        return call_refuse(call, HTTP_BAD_REQUEST, "the parameter \"%s\" is missing",
                           request->task ? "version" : "task");
    return !request->template || token_allows_template(call->token, request->template) ||
           call_refuse(call, HTTP_FORBIDDEN, "the token is limited to other templates");
}

static void note_fault(uint64_t line G_GNUC_UNUSED, const char *cause, void *context)
{
    struct harness_call *request = context;
    if (!request->fault)
        request->fault = g_strdup(cause);
}

static void ignore_key(uint64_t line G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                       void *context G_GNUC_UNUSED)
{
}

static void keep_events(struct batch *batch, void *context)
{
    struct harness_call *request = context;
    for (size_t i = 0; !intake_batch_is_rejects(batch) && i < batch_count(batch); i++) {
        struct event event;
        batch_get_as_added(batch, i, &event);
        if (event_component(&event) != COMPONENT_HARNESS ||
            g_strcmp0(event_text(&event, FIELD_TASK), request->task) != 0)
            note_fault(0, "each event must be the harness's, and name the task", request);
        g_ptr_array_add(request->events, event_copy(&event, &request->memory));
    }
    batch_free(batch);
}

static void decode_events(struct harness_call *request, struct redactor *redactor)
{
    static const struct intake_listener listener = {
        .batch_ready = keep_events,
        .refused = note_fault,
        .unknown_key = ignore_key,
    };
    const struct intake_options options = {
        .redactor = redactor,
        .token = request->call->token,
        .max_bytes = DECISIONS_MAX_BYTES,
        .listener = &listener,
        .context = request,
    };
    g_autoptr(Intake) intake = intake_new(&options);
    (void)!intake_push(intake, exchange_body(request->call->exchange));
    intake_finish(intake);
}

/* The collector's patterns may take more out of a task's id than the harness's did. */
static bool read_request(struct harness_call *request, bool has_events)
{
    struct call *call = request->call;
    if (!read_parameters(request, has_events))
        return false;
    g_autoptr(GError) error = NULL;
    struct redactor *redactor =
        settings_borrow_redactor(call->settings, &call->service->digest_key, &error);
    if (!redactor)
        return call_refuse(call, HTTP_UNAVAILABLE, "%s", error->message);
    g_autofree char *given = request->task;
    request->task = redactor_clean(redactor, FIELD_TASK, given);
    if (has_events)
        decode_events(request, redactor);
    settings_return_redactor(call->settings, redactor);
    return !request->fault ||
           call_refuse(call, HTTP_BAD_REQUEST, "an event is refused: %s", request->fault);
}

/* The same for every secret of a token, and for no other token or log. */
static char *sender_of(const struct call *call)
{
    const struct token *token = call->token;
    const struct digest_key *key = &call->service->digest_key;
    g_autofree char *names = g_strjoin("\n", "sender", token->name,
                                       token->tenant ? token->tenant : "", token->principal, NULL);
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, key->bytes, sizeof key->bytes, names, -1);
}

/* Two tenants may use one task id. The log's own digests are HMAC-SHA-256, so no payload can have
 * this as its digest. */
static char *params_key_of(const struct harness_call *request, const struct event *start)
{
    const struct digest_key *key = &request->call->service->digest_key;
    const char *tenant = event_has(start, FIELD_TENANT) ? event_text(start, FIELD_TENANT) : "";
    g_autofree char *name = g_strdup_printf("%zu:%s%s", strlen(tenant), tenant, request->task);
    return g_compute_hmac_for_string(G_CHECKSUM_SHA512, key->bytes, sizeof key->bytes, name, -1);
}

/* Its version leaves out what is spent, or a busy proxy would outdate every decision of the
 * harness. */
static json_t *state_of(const struct harness_call *request, const struct live_task *task)
{
    const struct template *asked =
        request->template ? registry_find_at(task->registry, request->template, INT64_MAX) : NULL;
    json_t *templates = registry_to_json(task->registry, task->state.ceiling.template, asked);
    g_autoptr(GString) all = g_string_new(NULL);
    json_t *records = live_task_to_json_at(task, g_get_real_time(), all);
    for (size_t i = 0; i < json_array_size(templates); i++) {
        const json_t *document = json_object_get(json_array_get(templates, i), "document");
        g_string_append_printf(all, "%s %" JSON_INTEGER_FORMAT "\n", json_text_at(document, "name"),
                               json_integer_value(json_object_get(document, "version")));
    }
    g_autofree char *version =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)all->str, all->len);
    g_autofree char *sender = sender_of(request->call);
    g_autofree char *key = task->state.start ? params_key_of(request, task->state.start) : NULL;
    return json_pack("{ss so so ss ss*}", "version", version, "task", records, "templates",
                     templates, "sender", sender, "params_key", key);
}

static bool decide(struct authority *authority, void *context, GError **error)
{
    struct harness_call *request = context;
    const struct live_task *task =
        authority_task(authority, request->task, request->call->token->tenant, error);
    if (!task)
        return false;
    request->limit = token_limit_on_task(request->call->token, task);
    if (request->limit)
        return true;
    const struct event *const *events = (const struct event *const *)request->events->pdata;
    const size_t count = request->events->len;
    g_autoptr(json_t) before = state_of(request, task);
    const bool fits = request->version &&
                      g_str_equal(json_text_at(before, "version"), request->version) &&
                      spending_has_room(task->spending, &task->state.ceiling, events, count);
    request->stored = fits ? count : 0;
    authority_record(authority, events, request->stored);
    g_autoptr(json_t) after = fits ? state_of(request, task) : NULL;
    call_answer_json(request->call, fits ? after : before);
    if (request->version && !fits)
        request->call->status = HTTP_CONFLICT;
    return true;
}

static void answer(void *context, const GError *error)
{
    struct harness_call *request = context;
    struct call *call = request->call;
    if (error)
        call_refuse_for_storage(call, error);
    else if (request->limit)
        call_refuse(call, HTTP_FORBIDDEN,
                    "the task was started for another %s than the token is limited to; begin a new "
                    "conversation or task",
                    request->limit);
    else if (request->stored > 0)
        metrics_note_accepted(call->service->metrics, call->token->name, request->stored);
    harness_call_finish(request);
}

void harness_call_take(struct call *call)
{
    struct harness_call *request = g_new(struct harness_call, 1);
    *request = (struct harness_call){ .call = call, .events = g_ptr_array_new() };
    if (read_request(request, g_str_equal(call->route->method, "POST")))
        decider_submit(call->service->decider, call->token->name,
                       (struct decider_job){ decide, answer, request });
    else
        harness_call_finish(request);
}

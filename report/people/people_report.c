#include "report/people/people_report.h"

#include "base/text.h"
#include "event/time_format.h"
#include "query/runs/action_traits.h"
#include "report/describe.h"
#include "report/json_values.h"

#include <inttypes.h>

enum {
    REQUESTS_LISTED = 100
};

static const char *request_at(const struct denied_call *call, guint position)
{
    return g_array_index(call->requests, struct call_request, position).id;
}

static int64_t ratchet_of(const struct denied_call *call)
{
    const struct task_state *state = &call->task->state;
    return MAX(MAX(state->ratchet, call->last.ratchet), state->transitions->len > 0);
}

static json_t *parts_to_json(const struct denied_call *call)
{
    json_t *parts = json_array();
    for (guint i = 0; i < call->parts->len; i++) {
        const struct event *part = call->parts->pdata[i];
        json_t *object =
            fields_to_json(part, (CALL_PART_FIELDS | CALL_DETAIL_FIELDS) & ~FIELD_BIT(FIELD_ATTRS));
        if (event_attr(part, NAMED_AS_ATTR))
            json_object_set_new(object, NAMED_AS_ATTR,
                                json_string(event_attr(part, NAMED_AS_ATTR)));
        if (action_is_opaque(part))
            json_object_set_new(object, "opaque", json_true());
        json_array_append_new(parts, object);
    }
    return parts;
}

static json_t *call_to_json(const struct denied_call *call)
{
    const struct known_task *task = call->task;
    const struct template *template = task->state.ceiling.template;
    const struct event *dispatch = task->state.dispatch;
    json_t *requests = json_array();
    for (guint i = 0; i < MIN(call->requests->len, REQUESTS_LISTED); i++)
        json_array_append_new(requests, json_string(request_at(call, i)));
    json_t *row = json_pack(
        "{ss ss ss ss* ss* ss* ss* so* ss so so* so so sI so sI sI sI sb}", "request",
        request_at(call, 0), "task", task->id, "params", call->params, "tenant", task->tenant,
        "principal", call->last.principal, "actor", call->last.actor, "template",
        dispatch ? event_text(dispatch, FIELD_TEMPLATE) : NULL, "template_version",
        template ? json_integer(template->version) : NULL, "component",
        field_choice_name(FIELD_COMPONENT, call->last.component), "parts", parts_to_json(call),
        "bytes_out", call->last.bytes < 0 ? NULL : json_integer(call->last.bytes), "first",
        time_to_json(call->first_time), "last", time_to_json(call->last.time), "count",
        (json_int_t)call->attempts, "requests", requests, "index", (json_int_t)call->last.index,
        "ratchet", (json_int_t)ratchet_of(call), "untrusted_reads",
        (json_int_t)task->untrusted_reads, "offline", call->last.is_offline);
    if (task->state.start)
        json_object_update_new(
            row, fields_to_json(task->state.start,
                                FIELD_BIT(FIELD_PARENT_TASK) | FIELD_BIT(FIELD_CLASSIFICATION)));
    return row;
}

/* Quoted so that it is one word of a shell, and so that escaping for people leaves it as it is. */
static void append_word(GString *command, const char *before, const char *word)
{
    g_string_append(command, before);
    if (*word && text_has_only(text_of(word), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "@._/:+-")) {
        g_string_append(command, word);
        return;
    }
    g_string_append(command, "$'");
    for (; *word; word++)
        if (g_ascii_isprint(*word) && !strchr("'\\!", *word))
            g_string_append_c(command, *word);
        else
            g_string_append_printf(command, "\\x%02x", (unsigned char)*word);
    g_string_append_c(command, '\'');
}

/* It names the call in full, so the agent cannot put another in its place. */
static char *allow_command(const struct denied_call *call)
{
    const char *request = request_at(call, 0);
    GString *command = g_string_new("aalog allow");
    if (request[0] != '-')
        append_word(command, " ", request);
    append_word(command, " --task=", call->task->id);
    if (call->task->tenant)
        append_word(command, " --tenant=", call->task->tenant);
    append_word(command, " --params=", call->params);
    if (request[0] == '-')
        append_word(command, " -- ", request);
    return g_string_free(command, false);
}

static void print_fact(struct output *out, enum style style, const char *label, const char *text)
{
    if (text)
        print_line(out, style, "  %-10s %s", label, text);
}

static void print_part(struct output *out, const struct event *part, const char *label)
{
    g_auto(Description) description = describe_record(part);
    const char *operation = event_text(part, FIELD_OPERATION);
    g_autoptr(GString) text =
        g_string_new(event_has(part, FIELD_EFFECT) ? description.what : "unknown effect");
    g_string_append_printf(text, ": %s%s%s", operation ? operation : "",
                           operation && *description.detail ? " " : "", description.detail);
    if (event_attr(part, NAMED_AS_ATTR))
        g_string_append_printf(text, ", named as %s", event_attr(part, NAMED_AS_ATTR));
    if (event_has(part, FIELD_RULE))
        g_string_append_printf(text, " (grant %s)", event_text(part, FIELD_RULE));
    const bool is_change = effect_is_change((enum effect)event_number(part, FIELD_EFFECT));
    print_fact(out, is_change ? STYLE_CHANGE : STYLE_PLAIN, label, text->str);
}

static void print_parts(struct output *out, const struct denied_call *call)
{
    for (guint i = 0; i < call->parts->len; i++)
        print_part(out, call->parts->pdata[i], i == 0 ? "call" : "");
}

static void print_origin(struct output *out, const struct denied_call *call)
{
    const struct task_state *state = &call->task->state;
    print_fact(out, STYLE_PLAIN, "task", call->task->id);
    print_fact(out, STYLE_PLAIN, "child of",
               state->start ? event_text(state->start, FIELD_PARENT_TASK) : NULL);
    print_fact(out, STYLE_PLAIN, "tenant", call->task->tenant);
    print_fact(out, STYLE_PLAIN, "for",
               call->last.principal ? call->last.principal : "an unknown principal");
    print_fact(out, STYLE_PLAIN, "agent", call->last.actor);
    g_autoptr(GString) template =
        g_string_new(state->dispatch ? event_text(state->dispatch, FIELD_TEMPLATE) : "none");
    if (state->ceiling.template)
        g_string_append_printf(template, " v%" PRId64, state->ceiling.template->version);
    print_fact(out, STYLE_PLAIN, "template", template->str);
}

static struct phrase format_offset(GTimeSpan offset)
{
    const GTimeSpan unit =
        offset < 2 * G_TIME_SPAN_MINUTE ? G_TIME_SPAN_SECOND : G_TIME_SPAN_MINUTE;
    return format_seconds((offset + unit / 2) / unit * unit / G_TIME_SPAN_SECOND);
}

static void print_attempts(struct output *out, const struct denied_call *call)
{
    g_autoptr(GString) text = g_string_new(format_time(call->first_time).text);
    g_string_append_printf(text, ", at the %s",
                           field_choice_name(FIELD_COMPONENT, call->last.component));
    if (call->attempts > 1)
        g_string_append_printf(text, "; %s, the last at %s",
                               format_plural(call->attempts, "attempt").text,
                               format_time(call->last.time).text);
    if (call->last.is_offline)
        g_string_append(text, "; offline");
    if (call->last.clock_offset != 0)
        g_string_append_printf(text, "; its clock is about %s %s",
                               format_offset(ABS(call->last.clock_offset)).text,
                               call->last.clock_offset > 0 ? "ahead" : "behind");
    print_fact(out, STYLE_PLAIN, "asked", text->str);
}

static void print_labels(struct output *out, const struct event *start)
{
    if (!start || !event_has(start, FIELD_CLASSIFICATION))
        return;
    g_autoptr(GString) text = g_string_new("the task STARTED WITH data labelled ");
    describe_value(text, FIELD_CLASSIFICATION, start->values[FIELD_CLASSIFICATION]);
    print_fact(out, STYLE_DENIED, "labels", text->str);
}

static void print_exposure(struct output *out, const struct denied_call *call)
{
    const uint64_t reads = call->task->untrusted_reads;
    const bool has_turned = ratchet_of(call) > 0;
    g_autofree char *untrusted = g_strconcat("READ ", format_plural(reads, "time").text, NULL);
    print_fact(out, has_turned ? STYLE_DENIED : STYLE_PLAIN, "ratchet",
               has_turned ? "TURNED: the task has read protected data" : "not turned");
    print_labels(out, call->task->state.start);
    print_fact(out, reads > 0 ? STYLE_DENIED : STYLE_PLAIN, "untrusted",
               reads > 0 ? untrusted : "no such content is recorded");
}

static void print_call(struct output *out, const struct denied_call *call)
{
    print_line(out, STYLE_HEADING, "Request %s", request_at(call, 0));
    print_origin(out, call);
    print_parts(out, call);
    if (call->last.bytes >= 0)
        print_fact(out, STYLE_PLAIN, "size", format_bytes((uint64_t)call->last.bytes).text);
    print_attempts(out, call);
    print_exposure(out, call);
    g_autofree char *command = allow_command(call);
    print_fact(out, STYLE_QUIET, "to allow", command);
    print_blank_line(out);
}

static bool is_refused_and_retried(const struct denied_call *call)
{
    return call->standing == CALL_IS_REFUSED && call->last.index > event_index(call->answer);
}

uint64_t waiting_calls_print(struct output *out, const struct denied_calls *calls, uint64_t limit,
                             bool as_json)
{
    uint64_t waiting = 0;
    uint64_t retried = 0;
    for (guint i = 0; i < calls->list->len && !output_failed(out); i++) {
        const struct denied_call *call = calls->list->pdata[i];
        retried += call->is_selected && is_refused_and_retried(call);
        if (!call->is_selected || call->standing != CALL_WAITS || ++waiting > limit)
            continue;
        g_autoptr(json_t) row = as_json ? call_to_json(call) : NULL;
        if (as_json)
            print_json(out, row);
        else
            print_call(out, call);
    }
    if (waiting > 0 && !as_json)
        print_line(out, STYLE_PLAIN,
                   "%s %s. Arguments, such as a message's text, are not shown: the log has only "
                   "their digest.",
                   format_plural(waiting, "call").text, waiting == 1 ? "waits" : "wait");
    if (retried > 0)
        print_diagnostic(out, "not listed: %s that an agent tried again after a refusal",
                         format_plural(retried, "call").text);
    if (calls->unbound > 0)
        print_diagnostic(out, "not listed: %s without the request and params that an answer needs",
                         format_plural(calls->unbound, "denial").text);
    return waiting;
}

void answer_print(struct output *out, const struct denied_call *call, const struct event *answer,
                  bool as_json)
{
    if (call->standing == CALL_IS_REFUSED || call->standing == CALL_IS_APPROVED) {
        const char *approver = event_text(call->answer, FIELD_APPROVER);
        print_diagnostic(out, "this %s by %s",
                         call->standing == CALL_IS_REFUSED ? "overrules a refusal"
                                                           : "withdraws an unused approval",
                         approver ? approver : "someone unnamed");
    }
    if (as_json) {
        g_autoptr(json_t) record = fields_to_json(answer, answer->present);
        print_json(out, record);
        return;
    }
    const char *request = event_text(answer, FIELD_REQUEST);
    if (event_is_denied(answer))
        print_line(out, STYLE_DENIED, "Refused request %s", request);
    else
        print_line(out, STYLE_GOOD, "Allowed request %s to run once, until %s", request,
                   format_time(event_number(answer, FIELD_EXPIRES)).text);
    print_fact(out, STYLE_PLAIN, "task", call->task->id);
    print_parts(out, call);
}

void stops_print(struct output *out, const GPtrArray *ends, const struct event *earlier_end,
                 bool as_json)
{
    if (end_stopped_by(earlier_end))
        print_diagnostic(out, "the task was already stopped by %s at %s",
                         end_stopped_by(earlier_end), format_time(event_time(earlier_end)).text);
    else if (earlier_end)
        print_diagnostic(out, "the task itself ended at %s",
                         format_time(event_time(earlier_end)).text);
    for (guint i = 0; i < ends->len; i++) {
        const struct event *end = ends->pdata[i];
        g_autoptr(json_t) record = as_json ? fields_to_json(end, end->present) : NULL;
        if (as_json)
            print_json(out, record);
        else
            print_line(out, STYLE_PLAIN, "Stopped %s %s",
                       i == 0 && !earlier_end ? "task" : "child task", event_text(end, FIELD_TASK));
    }
}

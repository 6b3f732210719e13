#include "enforce/people/answer.h"

#include "enforce/live_task.h"
#include "enforce/people/personal_event.h"
#include "event/time_format.h"
#include "store/db/folder.h"

#include <inttypes.h>

static const GTimeSpan lock_wait = 30 * G_TIME_SPAN_SECOND;

enum {
    CHOICES_SHOWN = 5
};

struct answering {
    struct log_reader *log;
    const struct call_answer *answer;
    const char *request; /* as it is stored */
    int64_t now;
};

static enum visit note_found(struct event *record G_GNUC_UNUSED, void *found,
                             GError **error G_GNUC_UNUSED)
{
    *(bool *)found = true;
    return VISIT_STOP;
}

static struct filter *request_filter(const struct answering *answering, const char *task)
{
    const struct call_answer *answer = answering->answer;
    struct filter *filter = typed_task_filter(answering->log, task, answer->tenant);
    filter_add_exact(filter, FIELD_REQUEST, answering->request);
    if (answer->params) {
        g_autofree char *params =
            redactor_clean(answering->log->redactor, FIELD_PARAMS, answer->params);
        filter_add_exact(filter, FIELD_PARAMS, params);
    }
    return filter;
}

static void refuse_unknown(const struct answering *answering, const struct denied_calls *calls,
                           GError **error)
{
    const struct call_answer *answer = answering->answer;
    g_autoptr(Filter) filter = request_filter(answering, answer->task);
    bool is_known = false;
    if (!history_scan(answering->log->history, filter, 0, note_found, &is_known, error))
        return;
    if (calls->unbound > 0)
        fail(error, ERROR_INPUT,
             "the denial of request \"%s\" has no params, so no answer can be bound to its call",
             answering->request);
    else if (is_known)
        fail(error, ERROR_INPUT, "request \"%s\" does not wait for an approval in a running task",
             answering->request);
    else
        fail(error, ERROR_USAGE, "no request \"%s\"%s is in the log; see aalog approvals",
             answering->request,
             answer->task || answer->tenant || answer->params ? " with that task, tenant or params"
                                                              : "");
}

/* The flag that tells two calls apart, and its value for the first of them. */
static void put_choice(GString *out, const struct denied_call *call,
                       const struct denied_call *other)
{
    const struct known_task *task = call->task;
    if (!g_str_equal(task->id, other->task->id))
        g_string_append_printf(out, "--task \"%s\"", task->id);
    else if (task != other->task)
        g_string_append_printf(out, "--tenant \"%s\"", task->tenant ? task->tenant : "");
    else
        g_string_append_printf(out, "--params \"%s\"", call->params);
}

/* Calls that no longer wait count too: the person may have been looking at one of those. */
static void refuse_ambiguous(const struct answering *answering, const GPtrArray *calls,
                             GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0, shown = 0; i < calls->len && shown < CHOICES_SHOWN; i++) {
        const struct denied_call *call = calls->pdata[i];
        if (call->standing != CALL_WAITS)
            continue;
        g_string_append(choices, shown++ ? " or " : "; for one that waits, add ");
        put_choice(choices, call, calls->pdata[i == 0 ? 1 : i - 1]);
    }
    fail(
        error, ERROR_USAGE,
        "%u different calls have had the request id \"%s\", so say which with --task and --params, "
        "as aalog approvals shows them%s",
        calls->len, answering->request, choices->str);
}

static const struct denied_call *find_call(struct answering *answering, const char *task,
                                           struct denied_calls *calls, GError **error)
{
    answering->now = g_get_real_time();
    g_autoptr(Filter) filter = request_filter(answering, task);
    if (!denied_calls_find(calls, answering->log->history, filter, TASKS_ALL, answering->now,
                           error))
        return NULL;
    if (calls->list->len == 1)
        return calls->list->pdata[0];
    if (calls->list->len == 0)
        refuse_unknown(answering, calls, error);
    else
        refuse_ambiguous(answering, calls->list, error);
    return NULL;
}

static bool fail_not_running(const struct known_task *task, GError **error)
{
    const struct task_state *state = &task->state;
    if (end_stopped_by(state->end))
        return fail(error, ERROR_INPUT, "the task \"%s\" was stopped by %s at %s", task->id,
                    end_stopped_by(state->end), format_time(event_time(state->end)).text);
    if (!state->start && !state->end)
        return fail(error, ERROR_INPUT, "the task \"%s\" has no recorded start", task->id);
    return fail(error, ERROR_INPUT, "the task \"%s\" %s at %s, so none of its calls waits",
                task->id, state->end ? "ended" : "expired",
                format_time(state->end ? event_time(state->end) : state->deadline).text);
}

static bool fail_answered(const struct event *answer, const char *advice, GError **error)
{
    const char *approver = event_text(answer, FIELD_APPROVER);
    return fail(error, ERROR_INPUT, "the call was already %s by %s at %s%s",
                event_is_denied(answer) ? "refused" : "allowed",
                approver ? approver : "someone unnamed", format_time(event_time(answer)).text,
                advice);
}

static enum visit note_wait(struct event *action, void *waits, GError **error G_GNUC_UNUSED)
{
    if (!event_is_denied(action))
        *(bool *)waits = event_attr(action, AWAITS_ATTR) != NULL;
    return VISIT_NEXT;
}

/* Whether the call has begun, but needs a retry with input to go on. A refusal stops that retry. */
static bool find_wait(const struct answering *answering, const struct denied_call *call,
                      bool *waits, GError **error)
{
    g_autoptr(Filter) filter = request_filter(answering, call->task->id);
    filter_add_exact(filter, FIELD_PARAMS, call->params);
    filter_require(filter, FIELD_KIND, UINT64_C(1) << KIND_ACTION);
    filter_require(filter, FIELD_COMPONENT, UINT64_C(1) << COMPONENT_HARNESS);
    return history_scan(answering->log->history, filter,
                        FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_ATTRS), note_wait, waits,
                        error);
}

static bool check_answerable(const struct answering *answering, const struct denied_call *call,
                             GError **error)
{
    const bool allows = answering->answer->decision == DECISION_ALLOW;
    const struct call_request *request = denied_call_request(call, answering->request);
    if (call->standing == CALL_IS_TOO_LATE)
        return fail_not_running(call->task, error);
    if (call->standing == CALL_IS_APPROVED)
        return !allows || fail_answered(call->answer, ", and has yet to run", error);
    bool awaits_input = false;
    if (!allows && !find_wait(answering, call, &awaits_input, error))
        return false;
    if (awaits_input)
        return !approvals_refuse(&call->task->state.approvals, call->params) ||
               fail_answered(approvals_last_answer(&call->task->state.approvals, call->params), "",
                             error);
    if (call->standing == CALL_WAITS && !request)
        return fail(error, ERROR_INPUT,
                    "request \"%s\" no longer waits: its call has been let through, and now waits "
                    "again as request \"%s\"",
                    answering->request, g_array_index(call->requests, struct call_request, 0).id);
    if (call->standing == CALL_HAS_RUN || !request)
        return fail(error, ERROR_INPUT,
                    "request \"%s\" no longer waits: its call has been let through since",
                    answering->request);
    if (call->standing != CALL_IS_REFUSED)
        return true;
    if (!allows)
        return fail_answered(call->answer, "", error);
    /* Whoever names an earlier request may not have heard of the refusal. */
    return answering->answer->overrules || request->first_denial > event_index(call->answer) ||
           fail_answered(call->answer, "; to allow it all the same, add --overrule", error);
}

/* A request's answers are ordered by time, and another source's refusal only beyond the skew. */
static void date_after_answers(struct event *answer, const struct approvals *approvals)
{
    const GPtrArray *earlier = approvals_of(approvals, event_text(answer, FIELD_REQUEST));
    for (guint i = 0; earlier && i < earlier->len; i++) {
        const struct event *other = earlier->pdata[i];
        const bool needs_margin =
            event_is_denied(other) && !events_agree(answer, other, FIELD_BIT(FIELD_SOURCE));
        const int64_t after = event_time(other) + (needs_margin ? DEFAULT_SKEW : 0) + 1;
        event_set_number(answer, FIELD_TIME, MAX(event_time(answer), after));
    }
}

static void append_number_attr(struct event *event, const char *name, int64_t number,
                               struct arena *arena)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    event_append_attr(event, name, text, arena);
}

static struct event *make_answer(const struct answering *answering, const struct denied_call *call,
                                 const char *request, struct arena *arena)
{
    const struct call_answer *answer = answering->answer;
    g_autoptr(json_t) person = person_to_json(&answer->author, answering->log->redactor);
    struct event *event =
        personal_event_new(KIND_APPROVAL, call->task->id, call->task->tenant, person, arena);
    event_set_text(event, FIELD_APPROVER, arena_strdup(arena, json_text_at(person, "by")));
    event_set_text(event, FIELD_REQUEST, arena_strdup(arena, request));
    event_set_text(event, FIELD_PARAMS, call->params);
    event_set_number(event, FIELD_DECISION, answer->decision);
    if (answer->decision == DECISION_ALLOW)
        event_set_number(event, FIELD_EXPIRES, answer->expires);
    append_number_attr(event, ANSWERS_ATTR, (int64_t)call->last.index, arena);
    if (call->last.clock_offset != 0)
        append_number_attr(event, HARNESS_CLOCK_ATTR, call->last.clock_offset / G_TIME_SPAN_SECOND,
                           arena);
    date_after_answers(event, &call->task->state.approvals);
    return event;
}

/* A refusal withdraws only its own request's approvals, so each request that has one gets one. */
static bool append_answer(const struct answering *answering, struct answered_call *answered,
                          GError **error)
{
    const struct denied_call *call = answered->call;
    struct arena *arena = &answered->calls.memory;
    struct event *record = make_answer(answering, call, answering->request, arena);
    g_autoptr(Batch) batch = batch_new();
    batch_add(batch, record);
    g_autoptr(GPtrArray) unused = denied_call_approvals(call, answering->now);
    for (guint i = 0; i < unused->len; i++) {
        const char *request = event_text(unused->pdata[i], FIELD_REQUEST);
        if (!g_str_equal(request, answering->request))
            batch_add(batch, make_answer(answering, call, request, arena));
    }
    if (!store_append(answering->log->store, &batch, 1, error))
        return false;
    event_set_number(record, FIELD_INDEX, (int64_t)batch_index(batch, 0));
    answered->record = record;
    return true;
}

/* Every agent waits while the lock is held, so the whole log is searched before it is taken. */
bool call_answer_record(struct log_reader *log, const struct call_answer *answer,
                        struct answered_call *answered, GError **error)
{
    g_autofree char *request = redactor_clean(log->redactor, FIELD_REQUEST, answer->request);
    struct answering answering = { log, answer, request, 0 };
    g_auto(DeniedCalls) earlier = { 0 };
    const struct denied_call *meant = find_call(&answering, answer->task, &earlier, error);
    if (!meant)
        return false;
    g_autofree char *path = g_build_filename(store_folder(log->store), HARNESS_LOCK_FILE, NULL);
    g_autoptr(FileLock) lock = file_lock_take_within(path, lock_wait, error);
    struct snapshot *snapshot = lock ? snapshot_new(log->store, error) : NULL;
    if (!snapshot)
        return false;
    log_reader_move_to(log, snapshot);
    answered->call = find_call(&answering, meant->task->id, &answered->calls, error);
    return answered->call && check_answerable(&answering, answered->call, error) &&
           append_answer(&answering, answered, error);
}

void answered_call_clear(struct answered_call *answered)
{
    denied_calls_clear(&answered->calls);
}

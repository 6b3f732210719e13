/* The broker's promises about time: nothing outlasts its task, and no credential works alone. */
#include "event/timestamp.h"
#include "query/audit/sequence.h"

/* An action that was let through in time may still finish late. */
static bool began_after(const struct action *action, const struct event *limit, int64_t skew)
{
    bool after = false;
    for (size_t i = 0; i < action->event_count; i++) {
        const struct event *event = action->events[i];
        if (event_refuses(event) || event_is_imported(event))
            continue;
        if (!event_has(event, FIELD_DECISION) && !event_has(event, FIELD_OUTCOME) &&
            !event_attr(event, ASKED_ATTR))
            continue;
        if (order_of(event, limit, 0) == ORDER_BEFORE ||
            (end_stopped_by(limit) && event_index(event) < event_index(limit)))
            return false;
        after = after || order_of(event, limit, skew) == ORDER_AFTER;
    }
    return after;
}

/* A shell call begins once, so it is judged by its first allowed part. NULL if there is none, or if
 * the action does not begin a call. */
static const struct action *first_allowed(const struct action *call)
{
    const struct action *part = action_begins_call(call) ? call : NULL;
    while (part && part->verdict != VERDICT_ALLOWED)
        part = part->next_part;
    return part;
}

static void note_ignored_end(const struct audit_context *context)
{
    const struct run *run = context->run;
    for (size_t i = 0; run->id && !run->end && i < run->record_count; i++)
        if (event_is_reported(run->records[i], KIND_TASK_END) &&
            !event_is_imported(run->records[i]) &&
            !event_acts_on_task(run->records[i], context->task->starts))
            audit_not_checked(context, "the task's end names another tenant or principal");
}

/* The ends that a resumption undid, each followed by that resumption, in order of time. */
static GPtrArray *find_pauses(const struct audit_context *context)
{
    const struct task_state *task = context->task;
    GPtrArray *pauses = g_ptr_array_new();
    for (size_t i = 0; i < context->run->record_count; i++) {
        const struct event *record = context->run->records[i];
        if ((event_resumes_task(record) ||
             (event_kind(record) == KIND_TASK_END && end_is_undone(record, task->resumed))) &&
            event_acts_on_task(record, task->starts))
            g_ptr_array_add(pauses, (void *)record);
    }
    g_ptr_array_sort(pauses, record_pointers_by_time);
    guint kept = 0;
    for (guint i = 0; i < pauses->len; i++)
        if (event_resumes_task(pauses->pdata[i]) == (kept % 2 == 1))
            pauses->pdata[kept++] = pauses->pdata[i];
    g_ptr_array_set_size(pauses, (int)kept);
    return pauses;
}

static void check_pauses(const struct audit_context *context)
{
    g_autoptr(GPtrArray) pauses = find_pauses(context);
    guint next = 0;
    for (size_t i = 0; i < context->run->action_count; i++) {
        const struct action *action = first_allowed(&context->run->actions[i]);
        if (!action)
            continue;
        while (next + 1 < pauses->len &&
               order_of(action->events[0], pauses->pdata[next + 1], context->skew) != ORDER_BEFORE)
            next += 2;
        if (next + 1 >= pauses->len)
            return;
        const struct event *end = pauses->pdata[next];
        char time[TIMESTAMP_SIZE];
        if (!began_after(action, end, context->skew))
            continue;
        audit_judged(context);
        audit_find_action(context, action, CITE(end, pauses->pdata[next + 1]),
                          "An action was allowed after the task ended at %s, and before it was "
                          "resumed.",
                          timestamp_format(event_time(end), time));
    }
}

static void check_actions(const struct audit_context *context)
{
    const struct run *run = context->run;
    /* Neither an agent's span nor an import ends a conversation, which may go on. */
    const bool has_ended =
        run->end && event_kind(run->end) == KIND_TASK_END && !event_is_imported(run->end);
    const struct event *end = has_ended ? run->end : NULL;
    note_ignored_end(context);
    if (context->task->resumed)
        check_pauses(context);
    const int64_t deadline = context->task->deadline;
    const struct event expiry =
        deadline != INT64_MAX ? event_at_time(deadline, run->start) : (struct event){ 0 };

    for (size_t i = 0; i < run->action_count; i++) {
        const struct action *action = first_allowed(&run->actions[i]);
        if (!action || action->is_imported)
            continue;
        if (!run->id || (!end && deadline == INT64_MAX)) {
            audit_not_checked(context, run->id ? "the task has no recorded end and no deadline"
                                               : "the action belongs to no task");
            return;
        }
        audit_judged(context);
        char time[TIMESTAMP_SIZE];
        if (end && began_after(action, end, context->skew))
            audit_find_action(context, action, CITE(end),
                              "An action was allowed after the task ended at %s.",
                              timestamp_format(event_time(end), time));
        else if (deadline != INT64_MAX && began_after(action, &expiry, context->skew))
            audit_find_action(context, action, CITE(run->start),
                              "An action was allowed after the task expired at %s.",
                              timestamp_format(deadline, time));
    }
}

const struct audit_rule after_task_end_rule = {
    .name = "after-task-end",
    .promise = "Nothing is allowed once its task has ended or expired.",
    .check = check_actions,
};

static const char *credential_name(const struct event *credential)
{
    const char *name = event_text(credential, FIELD_CREDENTIAL);
    return name ? name : "without a name";
}

static void check_expiry(const struct audit_context *context, const struct event *credential,
                         int64_t deadline)
{
    const struct event *start = context->run->start;
    const int64_t expires = event_number(credential, FIELD_EXPIRES);
    /* A stated deadline is exact. One counted from the start depends on that source's clock. */
    const int64_t skew = event_has(start, FIELD_EXPIRES) ? 0 : context->skew;
    struct event expiry = *credential;
    event_set_number(&expiry, FIELD_TIME, expires);
    audit_judged(context);
    char times[2][TIMESTAMP_SIZE];
    if (order_to_time(&expiry, deadline, start, skew) == ORDER_AFTER)
        audit_find(context, CITE(credential, start),
                   "The credential %s is valid until %s, but its task only until %s.",
                   credential_name(credential), timestamp_format(expires, times[0]),
                   timestamp_format(deadline, times[1]));
}

static void check_expiries(const struct audit_context *context)
{
    const int64_t deadline = context->task->deadline;
    g_autoptr(GPtrArray) credentials = sequence_of(context->run, KIND_CREDENTIAL);
    for (guint i = 0; i < credentials->len; i++) {
        if (!event_acts_on_task(credentials->pdata[i], context->task->starts))
            audit_not_checked(context, "the credential names another tenant or principal");
        else if (!context->run->id)
            audit_not_checked(context, "the credential belongs to no task");
        else if (deadline == INT64_MAX)
            audit_not_checked(context, "the task has no deadline");
        else if (!event_has(credentials->pdata[i], FIELD_EXPIRES))
            audit_not_checked(context, "the credential does not say when it expires");
        else
            check_expiry(context, credentials->pdata[i], deadline);
    }
}

const struct audit_rule credential_outlives_task_rule = {
    .name = "credential-outlives-task",
    .promise = "A credential expires no later than its task.",
    .fields = FIELD_BIT(FIELD_CREDENTIAL),
    .check = check_expiries,
};

static void check_keys(const struct audit_context *context)
{
    g_autoptr(GPtrArray) credentials = sequence_of(context->run, KIND_CREDENTIAL);
    for (guint i = 0; i < credentials->len; i++) {
        const struct event *credential = credentials->pdata[i];
        audit_judged(context);
        if (!event_has(credential, FIELD_KEY))
            audit_find(context, CITE(credential),
                       "The credential %s is bound to no key, so whoever copies it can use it.",
                       credential_name(credential));
    }
}

const struct audit_rule credential_unbound_rule = {
    .name = "credential-unbound",
    .promise = "Every credential is bound to a key.",
    .fields = FIELD_BIT(FIELD_KEY) | FIELD_BIT(FIELD_CREDENTIAL),
    .check = check_keys,
};

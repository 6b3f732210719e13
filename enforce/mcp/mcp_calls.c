#include "enforce/mcp/mcp_calls.h"

#include "base/hash_table.h"
#include "base/json/json_canonical.h"
#include "enforce/conversation/gate_tasks.h"
#include "enforce/mcp/mcp_message.h"
#include "enforce/mcp/mcp_retry.h"

enum {
    HINTS_MAX = 4096,
    CANCELLED_MAX = 4096,
    AWAITING_MAX = 256,
};

/* The requests of one id. With several, nobody can tell which an answer is for. */
struct pending {
    unsigned count;
    struct mcp_call *call; /* or NULL */
    char *job;             /* whose result it fetches, or NULL */
    bool lists_tools, is_first_page, is_cancelled, is_shared;
};

struct mcp_calls {
    GHashTable *pending;   /* by id */
    GHashTable *jobs;      /* by id, to the call; to NULL once that is settled */
    GHashTable *read_only; /* the tools that say so of themselves */
    GQueue awaiting;       /* the calls whose server asked for input, oldest first */
    char *last_id;         /* of the last message noted, or NULL */
    unsigned cancelled;
};

void mcp_call_free(struct mcp_call *call)
{
    if (!call)
        return;
    tool_call_clear(&call->call);
    admitted_call_clear(&call->admitted);
    arena_clear(&call->memory);
    g_free(call->retry_key);
    g_free(call);
}

static void free_call(gpointer call)
{
    mcp_call_free(call);
}

static void free_pending(gpointer data)
{
    struct pending *pending = data;
    mcp_call_free(pending->call);
    g_free(pending->job);
    g_free(pending);
}

struct mcp_calls *mcp_calls_new(void)
{
    const struct mcp_calls calls = { .pending = string_map_new(g_free, free_pending),
                                     .jobs = string_map_new(g_free, free_call),
                                     .read_only = string_map_new(g_free, NULL) };
    return g_memdup2(&calls, sizeof calls);
}

void mcp_calls_free(struct mcp_calls *calls)
{
    g_hash_table_unref(calls->pending);
    g_hash_table_unref(calls->jobs);
    g_hash_table_unref(calls->read_only);
    g_queue_clear_full(&calls->awaiting, free_call);
    g_free(calls->last_id);
    g_free(calls);
}

static char *copy_text(struct node node)
{
    g_auto(Arena) arena = { 0 };
    const struct bytes text = node_text(node, &arena);
    return g_strndup(text.size ? (const char *)text.at : "", text.size);
}

static struct pending *find_pending(const struct mcp_calls *calls, struct node id)
{
    g_autofree char *key = node_exists(id) ? mcp_id_key(id) : NULL;
    return key ? g_hash_table_lookup(calls->pending, key) : NULL;
}

static void settle(struct gate *gate, const struct mcp_call *call, enum outcome outcome,
                   struct node result)
{
    if (!call)
        return;
    gate_switch_task(gate, call->task);
    gate_settle(gate, &call->call, &call->admitted, outcome, result.json);
}

static gboolean is_cancelled(gpointer id G_GNUC_UNUSED, gpointer pending,
                             gpointer context G_GNUC_UNUSED)
{
    return ((const struct pending *)pending)->is_cancelled;
}

/* Like a call that timed out, it may have taken effect. Its id is kept for a while, so that a late
 * answer is not taken for another call's. */
static void cancel(struct mcp_calls *calls, struct gate *gate, struct node id)
{
    struct pending *pending = find_pending(calls, id);
    if (!pending)
        return;
    settle(gate, pending->is_shared ? NULL : pending->call, OUTCOME_TIMEOUT, (struct node){ 0 });
    g_clear_pointer(&pending->call, mcp_call_free);
    pending->is_cancelled = true;
    if (++calls->cancelled % CANCELLED_MAX == 0)
        g_hash_table_foreach_remove(calls->pending, is_cancelled, NULL);
}

void mcp_calls_note_request(struct mcp_calls *calls, struct gate *gate, struct node message,
                            struct mcp_call *call)
{
    const struct node method = node_member(message, "method");
    const struct node params = node_member(message, "params");
    if (node_is(method, "notifications/cancelled"))
        cancel(calls, gate, node_member(params, "requestId"));
    g_clear_pointer(&calls->last_id, g_free);
    if (!mcp_is_request(message)) {
        mcp_call_free(call);
        return;
    }
    calls->last_id = mcp_id_key(node_member(message, "id"));
    struct pending *pending = g_hash_table_lookup(calls->pending, calls->last_id);
    if (pending) {
        pending->count++;
        mcp_call_free(pending->call);
        pending->call = call; /* only in case it is retracted */
        pending->is_shared = true;
        return;
    }
    pending = g_new(struct pending, 1);
    *pending = (struct pending){
        .count = 1,
        .call = call,
        .job = node_is(method, "tasks/result") ? copy_text(node_member(params, "taskId")) : NULL,
        .lists_tools = node_is(method, "tools/list"),
        .is_first_page = !node_exists(node_member(params, "cursor")),
    };
    g_hash_table_insert(calls->pending, g_strdup(calls->last_id), pending);
}

void mcp_calls_retract(struct mcp_calls *calls, struct gate *gate)
{
    g_autofree char *id = g_steal_pointer(&calls->last_id);
    struct pending *pending = id ? g_hash_table_lookup(calls->pending, id) : NULL;
    if (pending && pending->call) {
        gate_switch_task(gate, pending->call->task);
        gate_note_denial(gate, &pending->call->call, pending->call->admitted.request);
    }
    if (pending && --pending->count == 0)
        g_hash_table_remove(calls->pending, id);
}

const struct mcp_call *mcp_calls_find(const struct mcp_calls *calls, struct node message)
{
    const struct pending *pending =
        mcp_is_response(message) ? find_pending(calls, node_member(message, "id")) : NULL;
    return pending && !pending->is_shared ? pending->call : NULL;
}

static enum outcome outcome_of(struct node result)
{
    const struct node type = node_member(result, "resultType");
    if (!node_exists(result) || node_is(node_member(result, "isError"), "true"))
        return OUTCOME_FAILURE;
    return !node_exists(type) || node_is(type, "complete") ? OUTCOME_SUCCESS : OUTCOME_UNKNOWN;
}

/* `holder` has a result or an error. */
static struct node answer_of(struct node holder)
{
    const struct node result = node_member(holder, "result");
    return node_exists(result) ? result : node_member(holder, "error");
}

static void settle_job(struct mcp_calls *calls, struct gate *gate, const char *job,
                       enum outcome outcome, struct node result)
{
    const struct mcp_call *call = g_hash_table_lookup(calls->jobs, job);
    settle(gate, call, outcome, result);
    if (call)
        g_hash_table_insert(calls->jobs, g_strdup(job), NULL);
}

/* Since revision 2026-07-28 the status carries the result. Before, tasks/result fetches it. */
static void note_status(struct mcp_calls *calls, struct gate *gate, struct node state)
{
    const struct node status = node_member(state, "status");
    if (!node_exists(status))
        return;
    g_autofree char *job = copy_text(node_member(state, "taskId"));
    struct mcp_call *call = g_hash_table_lookup(calls->jobs, job);
    const struct node result = node_member(state, "result");
    if (node_is(status, "failed"))
        settle_job(calls, gate, job, OUTCOME_FAILURE, answer_of(state));
    else if (node_is(status, "cancelled"))
        settle_job(calls, gate, job, OUTCOME_TIMEOUT, (struct node){ 0 });
    else if (node_is(status, "completed") && node_exists(result))
        settle_job(calls, gate, job, outcome_of(result), result);
    else if (node_is(status, "completed") && call)
        call->has_completed = true;
}

static char *retry_key_of(struct node request, struct node state)
{
    const struct node params = node_member(request, "params");
    const struct node parts[] = { node_member(request, "method"), node_member(params, "name"),
                                  node_member(params, "uri"), node_member(params, "arguments"),
                                  state };
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const size_t start = all->len;
        json_put_canonical(all, node_exists(parts[i]) ? parts[i].json : text_of("null"));
        put_le64(all, start);
    }
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)all->str, all->len);
}

void mcp_call_abandon(struct mcp_call *call, struct gate *gate)
{
    settle(gate, call, OUTCOME_UNKNOWN, (struct node){ 0 });
    mcp_call_free(call);
}

/* The result is not recorded, since that would close the action. */
static void await_retry(struct mcp_calls *calls, struct gate *gate, struct mcp_call *call,
                        struct node state)
{
    mcp_retry_note_wait(gate, call);
    g_free(call->retry_key);
    call->retry_key = retry_key_of(call->request, state);
    g_queue_push_tail(&calls->awaiting, call);
    if (calls->awaiting.length > AWAITING_MAX)
        mcp_call_abandon(g_queue_pop_head(&calls->awaiting), gate);
}

struct mcp_call *mcp_calls_take_retried(struct mcp_calls *calls, struct node request)
{
    if (calls->awaiting.length == 0 || !mcp_is_request(request))
        return NULL;
    const struct node state = node_get(request, "params.requestState");
    if (!node_exists(state) && !node_exists(node_get(request, "params.inputResponses")))
        return NULL;
    g_autofree char *key = retry_key_of(request, state);
    for (GList *link = calls->awaiting.head; link; link = link->next) {
        struct mcp_call *call = link->data;
        if (g_str_equal(call->retry_key, key)) {
            g_queue_delete_link(&calls->awaiting, link);
            return call;
        }
    }
    return NULL;
}

static void note_call_answer(struct mcp_calls *calls, struct gate *gate, struct pending *pending,
                             struct node message)
{
    const struct node result = node_member(message, "result");
    if (node_is(node_member(result, "resultType"), "input_required")) {
        await_retry(calls, gate, g_steal_pointer(&pending->call),
                    node_member(result, "requestState"));
        return;
    }
    const struct node state = node_is(node_member(result, "resultType"), "task") &&
                                      node_exists(node_member(result, "taskId"))
                                  ? result
                                  : node_member(result, "task");
    if (!node_exists(node_member(state, "taskId"))) {
        settle(gate, pending->call, outcome_of(result), answer_of(message));
        return;
    }
    g_hash_table_insert(calls->jobs, copy_text(node_member(state, "taskId")),
                        g_steal_pointer(&pending->call));
    note_status(calls, gate, state);
}

static void note_hints(struct mcp_calls *calls, struct node tools, bool is_first_page)
{
    if (is_first_page)
        g_hash_table_remove_all(calls->read_only);
    FOR_EACH_NODE(tool, tools) {
        g_autofree char *name = copy_text(node_member(tool, "name"));
        if (!node_is(node_get(tool, "annotations.readOnlyHint"), "true"))
            g_hash_table_remove(calls->read_only, name);
        else if (g_hash_table_size(calls->read_only) < HINTS_MAX)
            g_hash_table_add(calls->read_only, g_steal_pointer(&name));
    }
}

static void note_response(struct mcp_calls *calls, struct gate *gate, struct pending *pending,
                          struct node message)
{
    const struct node result = node_member(message, "result");
    if (pending->call)
        note_call_answer(calls, gate, pending, message);
    if (pending->lists_tools) {
        note_hints(calls, node_member(result, "tools"), pending->is_first_page);
    } else if (!pending->job) {
        note_status(calls, gate, result);
        FOR_EACH_NODE(state, node_member(result, "tasks"))
            note_status(calls, gate, state);
    } else if (!node_is(node_get(message, "error.code"), "-32602")) {
        /* That error says only that the job is no longer known. */
        settle_job(calls, gate, pending->job, outcome_of(result), answer_of(message));
    }
}

void mcp_calls_note_answer(struct mcp_calls *calls, struct gate *gate, struct node message)
{
    const struct node method = node_member(message, "method");
    if (node_is(method, "notifications/tools/list_changed"))
        g_hash_table_remove_all(calls->read_only);
    else if (node_is(method, "notifications/tasks") ||
             node_is(method, "notifications/tasks/status"))
        note_status(calls, gate, node_member(message, "params"));
    /* The server's own requests count their ids apart. */
    const struct node id = node_member(message, "id");
    struct pending *pending = mcp_is_response(message) ? find_pending(calls, id) : NULL;
    if (!pending)
        return;
    if (!pending->is_shared)
        note_response(calls, gate, pending, message);
    g_autofree char *key = mcp_id_key(id);
    if (--pending->count == 0)
        g_hash_table_remove(calls->pending, key);
}

static void settle_if_completed(gpointer job G_GNUC_UNUSED, gpointer value, gpointer gate)
{
    const struct mcp_call *call = value;
    if (call && call->has_completed)
        settle(gate, call, OUTCOME_SUCCESS, (struct node){ 0 });
}

void mcp_calls_settle_rest(struct mcp_calls *calls, struct gate *gate)
{
    while (calls->awaiting.length > 0)
        mcp_call_abandon(g_queue_pop_head(&calls->awaiting), gate);
    g_hash_table_foreach(calls->jobs, settle_if_completed, gate);
}

bool mcp_calls_is_of_a_job(const struct mcp_calls *calls, struct node request)
{
    const struct node method = node_member(request, "method");
    if (!node_is(method, "tasks/get") && !node_is(method, "tasks/result"))
        return false;
    g_autofree char *job = copy_text(node_get(request, "params.taskId"));
    return g_hash_table_contains(calls->jobs, job);
}

bool mcp_calls_is_read_only(const struct mcp_calls *calls, const char *tool)
{
    return g_hash_table_contains(calls->read_only, tool);
}

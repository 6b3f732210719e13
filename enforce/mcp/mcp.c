#include "enforce/mcp/mcp.h"

#include "enforce/conversation/gate_tasks.h"
#include "enforce/gate_internal.h"
#include "enforce/mcp/mcp_calls.h"
#include "enforce/mcp/mcp_message.h"
#include "enforce/mcp/mcp_retry.h"
#include "enforce/mcp/mcp_task.h"
#include "enforce/mcp/tool_pins.h"
#include "enforce/mcp/usable_tools.h"

struct mcp {
    const struct mcp_options *options;
    struct gate *gate; /* NULL until it could be opened */
    bool has_passed;   /* the client's last line */
    struct mcp_tasks *tasks;
    struct mcp_calls *calls;
    struct tool_pins *pins;
};

struct mcp *mcp_new(const struct mcp_options *options)
{
    const struct mcp mcp = { .options = options,
                             .tasks = mcp_tasks_new(options),
                             .calls = mcp_calls_new(),
                             .pins = tool_pins_new(options) };
    return g_memdup2(&mcp, sizeof mcp);
}

static bool open_gate(struct mcp *mcp, GError **error)
{
    if (!mcp->gate)
        mcp->gate = gate_open(&mcp->options->gate, error);
    return mcp->gate != NULL;
}

static bool enter_task(struct mcp *mcp, struct node request, const struct sighting *sighting,
                       GError **error)
{
    return open_gate(mcp, error) &&
           mcp_tasks_enter(mcp->tasks, mcp->gate, request, sighting, error);
}

bool mcp_begin(struct mcp *mcp, GError **error)
{
    if (!mcp->options->is_own_task)
        return enter_task(mcp, (struct node){ 0 }, NULL, error);
    return open_gate(mcp, error) && gate_check_template(mcp->gate, error);
}

static void end_task(struct mcp *mcp)
{
    g_autoptr(GError) trouble = NULL;
    mcp_calls_settle_rest(mcp->calls, mcp->gate);
    if (mcp_tasks_end(mcp->tasks, mcp->gate, &trouble)) {
        gate_deliver(mcp->gate);
        return;
    }
    g_prefix_error(&trouble, "the task's end is not yet recorded everywhere: ");
    mcp->options->gate.notice(trouble->message, mcp->options->gate.context);
}

bool mcp_end(struct mcp *mcp)
{
    const bool is_open = open_gate(mcp, NULL);
    if (is_open)
        end_task(mcp);
    const bool has_lost = is_open && gate_settle_losses(mcp->gate);
    mcp_calls_free(mcp->calls);
    tool_pins_free(mcp->pins);
    mcp_tasks_free(mcp->tasks);
    gate_close(mcp->gate);
    g_free(mcp);
    return !has_lost;
}

bool mcp_note_gap(struct mcp *mcp, int64_t since, GError **error)
{
    return open_gate(mcp, error) && gate_note_gap(mcp->gate, since, error);
}

void mcp_set_tools(struct mcp *mcp, struct bytes list)
{
    tool_pins_set_list(mcp->pins, list);
}

static bool foresee_task(struct mcp *mcp, GError **error)
{
    return open_gate(mcp, error) && mcp_tasks_foresee(mcp->tasks, mcp->gate, error);
}

bool mcp_choose_tools(struct mcp *mcp, GString *text)
{
    g_autoptr(GError) error = NULL;
    if (foresee_task(mcp, &error) && tool_pins_choose(mcp->pins, mcp->gate, text, &error))
        return true;
    g_string_assign(text, error->message);
    return false;
}

bool mcp_tools_are_outdated(struct mcp *mcp)
{
    return foresee_task(mcp, NULL) && tool_pins_choice_has_changed(mcp->pins, mcp->gate);
}

static void add_read(struct node name, void *call)
{
    tool_call_add(call, (struct target){ .effect = EFFECT_READ }, NAMES_TEXT, name, NULL);
}

/* A prompt may embed any file or URL that one of its arguments names. */
static void add_named_read(struct bytes name G_GNUC_UNUSED, struct node value, void *context)
{
    struct tool_call *call = context;
    const struct bytes text = node_text(value, &call->memory);
    const char *word = arena_copy(&call->memory, text.at, text.size);
    const bool is_url = g_uri_peek_scheme(word) && strstr(word, ":/") == strchr(word, ':');
    if (!strchr(word, '\n') && (word[0] == '/' || is_url))
        tool_call_add(call, (struct target){ .effect = EFFECT_READ },
                      is_url ? NAMES_TEXT : NAMES_FILE, value, NULL);
}

static void describe_other(struct tool_call *call, struct node message)
{
    const struct node method = node_member(message, "method");
    const struct node params = node_member(message, "params");
    if (node_is(method, "resources/read")) {
        tool_call_init(call, method, node_member(params, "uri"));
        add_read(call->arguments, call);
    } else if (node_is(method, "prompts/get")) {
        tool_call_init(call, method, params);
        node_visit_members(node_member(params, "arguments"), add_named_read, call);
        if (call->targets->len == 0)
            add_read((struct node){ 0 }, call);
        tool_call_find_mentions(call, NULL);
    } else {
        tool_call_init(call, method, params);
        tool_call_describe_unmapped(call, NULL);
    }
}

static struct sighting sighting_of(const struct mcp *mcp, struct node params, struct arena *arena)
{
    const char *tool = shared_call_text(node_member(params, "name"), arena);
    return (struct sighting){
        .seen_by = CALL_SEEN_BY_SERVER,
        .operation = tool ? tool : "",
        .id = shared_call_text(node_member(node_member(params, "_meta"), "claudecode/toolUseId"),
                               arena),
        .process = mcp->options->process,
        .arguments = shared_call_arguments(node_member(params, "arguments"), arena),
    };
}

/* A call that a hook has seen is judged by the hook's name for it, unless that name hides the tool,
 * or the template has entries for the tool as its server names it. */
static bool takes_hooks_name(const struct gate *gate, const char *tool, const struct note *hooks)
{
    return hooks && note_texts_equal(mcp_tool_of(hooks->operation), tool) &&
           !ceiling_knows_tool_as(&gate->task.state.ceiling, tool, hooks->operation);
}

/* Why the request is denied for its tool's definition, or NULL. The caller frees it. */
static char *check_definition(struct mcp *mcp, struct node request)
{
    if (!mcp->options->has_strict_tools || !node_is(node_member(request, "method"), "tools/call"))
        return NULL;
    g_auto(Arena) arena = { 0 };
    return tool_pins_check_call(mcp->pins, mcp->gate,
                                shared_call_text(node_get(request, "params.name"), &arena));
}

static void admit_tool_call(struct mcp *mcp, struct mcp_call *owner, struct node params,
                            const struct sighting *sighting, const char *ruled_out)
{
    struct tool_call *call = &owner->call;
    const struct note *hooks = shared_call_claim(mcp->gate, sighting, &owner->memory);
    const struct node arguments = node_member(params, "arguments");
    if (takes_hooks_name(mcp->gate, sighting->operation, hooks))
        tool_call_init_named(call, text_of(hooks->operation), arguments);
    else
        tool_call_init(call, node_member(params, "name"), arguments);
    call->home = mcp->options->gate.home;
    call->input_bytes = mcp_retry_input_bytes(owner->request);
    tool_map_describe(mcp->options->tools, call, NULL);
    if (mcp_calls_is_read_only(mcp->calls, sighting->operation))
        call->hint = EFFECT_READ;
    if (hooks)
        call->arguments = sighting->arguments;
    owner->admitted = hooks ? shared_call_admit(mcp->gate, call, sighting, hooks, ruled_out)
                            : gate_admit(mcp->gate, call, ruled_out);
}

/* The call that the request goes on with, or NULL if it is a new one. */
static struct mcp_call *resume(struct mcp *mcp, struct node request)
{
    struct mcp_call *call = mcp_calls_take_retried(mcp->calls, request);
    if (!call)
        return NULL;
    gate_switch_task(mcp->gate, call->task);
    g_autofree char *fault = check_definition(mcp, request);
    if (!fault && mcp_retry_admit(mcp->gate, call, request))
        return call;
    mcp_call_abandon(call, mcp->gate);
    return NULL;
}

static struct mcp_call *admit(struct mcp *mcp, struct node message, const char *ruled_out,
                              GError **error)
{
    struct mcp_call *call = ruled_out ? NULL : resume(mcp, message);
    if (call)
        return call;
    call = g_new0(struct mcp_call, 1);
    const char *copy = arena_copy(&call->memory, message.json.at, message.json.size);
    const struct node request = { { (const uint8_t *)copy, message.json.size } };
    const struct node params = node_member(request, "params");
    const bool is_tool = node_is(node_member(request, "method"), "tools/call");
    const struct sighting sighting = sighting_of(mcp, params, &call->memory);
    if (!enter_task(mcp, request, is_tool ? &sighting : NULL, error)) {
        mcp_call_free(call);
        return NULL;
    }
    gate_settle_losses(mcp->gate);
    call->task = arena_strdup(&call->memory, gate_task(mcp->gate));
    call->request = request;
    if (is_tool) {
        g_autofree char *fault = ruled_out ? NULL : check_definition(mcp, request);
        admit_tool_call(mcp, call, params, &sighting, fault ? fault : ruled_out);
    } else {
        describe_other(&call->call, request);
        call->call.input_bytes = mcp_retry_input_bytes(request);
        call->admitted = gate_admit(mcp->gate, &call->call, ruled_out);
    }
    call->ratchet = MAX(call->admitted.released, mcp->gate->task.state.ratchet);
    return call;
}

static bool take_request(struct mcp *mcp, struct node message, const char *ruled_out,
                         GString *reply, GError **error)
{
    struct mcp_call *call = NULL;
    if (mcp_needs_decision(message) && !mcp_calls_is_of_a_job(mcp->calls, message) &&
        !(call = admit(mcp, message, ruled_out, error)))
        return false;
    const char *refusal = call ? call->admitted.refusal : ruled_out;
    if (!refusal) {
        mcp_calls_note_request(mcp->calls, mcp->gate, message, call);
        return true;
    }
    mcp->has_passed = false;
    if (call && node_member(message, "id").json.size > 0)
        mcp_put_denial(reply, message, refusal);
    else if (mcp_is_request(message))
        mcp_put_error(reply, message, MCP_INVALID_REQUEST, refusal);
    mcp_call_free(call);
    return true;
}

bool mcp_from_client(struct mcp *mcp, struct bytes line, const char *ruled_out, GString *reply,
                     bool *passes, GError **error)
{
    const struct node message = mcp_message_of(line);
    g_autofree char *ambiguity = mcp->options->gate.enforce ? mcp_find_ambiguity(line) : NULL;
    ruled_out = ruled_out ? ruled_out : ambiguity;
    mcp->has_passed = true;
    bool is_taken = take_request(mcp, message, ruled_out, reply, error);
    FOR_EACH_NODE(element, message)
        is_taken = is_taken && take_request(mcp, element, ruled_out, reply, error);
    if (ambiguity && reply->len == 0)
        mcp_put_error(reply, (struct node){ 0 }, MCP_INVALID_REQUEST, ambiguity);
    *passes = mcp->has_passed = mcp->has_passed && is_taken;
    return is_taken;
}

void mcp_retract(struct mcp *mcp)
{
    if (mcp->has_passed)
        mcp_calls_retract(mcp->calls, mcp->gate);
}

/* Leaves out of `reads` what the call was judged for already. */
static void drop_named(struct tool_call *reads, const struct tool_call *call)
{
    for (guint i = reads->targets->len; i-- > 0;)
        for (guint j = 0; j < call->targets->len; j++) {
            const struct target *named = &g_array_index(call->targets, struct target, j);
            const struct target *read = &g_array_index(reads->targets, struct target, i);
            if (named->effect == EFFECT_READ && g_strcmp0(named->resource, read->resource) == 0) {
                g_array_remove_index(reads->targets, i);
                break;
            }
        }
}

/* What a prompt or a folder brings along needs a grant of its own, and gets a record. */
static bool admit_embedded(struct mcp *mcp, const struct tool_call *reads, struct node message,
                           GString *reply)
{
    struct admitted_call admitted = gate_admit(mcp->gate, reads, NULL);
    const bool passes = !admitted.refusal;
    if (passes)
        gate_settle(mcp->gate, reads, &admitted, OUTCOME_SUCCESS, (struct bytes){ 0 });
    else
        mcp_put_error(reply, message, MCP_DENIED, admitted.refusal);
    admitted_call_clear(&admitted);
    return passes;
}

/* Whatever was asked for, the model reads each resource that the answer holds. */
static bool take_embedded(struct mcp *mcp, struct node message, GString *reply, bool *passes,
                          GError **error)
{
    const struct mcp_call *asked = mcp_calls_find(mcp->calls, message);
    const bool is_prompt = node_exists(node_get(message, "result.messages"));
    g_auto(ToolCall) reads = { 0 };
    tool_call_init_named(&reads, text_of(is_prompt ? "prompts/get" : "resources/read"),
                         (struct node){ 0 });
    mcp_visit_embedded(message, add_read, &reads);
    if (asked)
        drop_named(&reads, &asked->call);
    if (reads.targets->len == 0)
        return true;
    if (asked)
        gate_switch_task(mcp->gate, asked->task);
    else if (!enter_task(mcp, (struct node){ 0 }, NULL, error))
        return false;
    /* A tool has run by now, and its own grant covers what it returns. */
    if (!is_prompt && !node_exists(node_get(message, "result.contents")))
        return gate_turn_ratchet(mcp->gate, &reads, asked ? asked->admitted.request : NULL, error);
    *passes &= admit_embedded(mcp, &reads, message, reply);
    return true;
}

static bool take_answer(struct mcp *mcp, struct node message, GString *reply, bool *passes,
                        GError **error)
{
    const bool is_taken = take_embedded(mcp, message, reply, passes, error);
    mcp_calls_note_answer(mcp->calls, mcp->gate, message);
    return is_taken;
}

bool mcp_from_server(struct mcp *mcp, struct bytes line, GString *reply, bool *passes,
                     GError **error)
{
    const struct node message = mcp_message_of(line);
    bool is_taken = take_answer(mcp, message, reply, passes, error);
    FOR_EACH_NODE(element, message)
        is_taken = is_taken && take_answer(mcp, element, reply, passes, error);
    return is_taken;
}

#include "enforce/judged_call.h"

#include "base/json/json_canonical.h"
#include "enforce/decision_records.h"
#include "enforce/log_guard.h"
#include "enforce/shell_places.h"
#include "event/tools/record_count.h"

static void add_member(struct bytes name, struct node value, void *members)
{
    GByteArray *member = g_byte_array_new();
    const uint64_t size = GUINT64_TO_BE(name.size);
    g_byte_array_append(member, (const uint8_t *)&size, sizeof size);
    g_byte_array_append(member, name.at, (guint)name.size);
    g_byte_array_append(member, value.json.at, (guint)value.json.size);
    g_ptr_array_add(members, g_byte_array_free_to_bytes(member));
}

static int compare_members(const void *left, const void *right)
{
    return g_bytes_compare(*(GBytes *const *)left, *(GBytes *const *)right);
}

static void free_member(void *member)
{
    g_bytes_unref(member);
}

static void put_sorted_members(GString *out, struct node object)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(free_member);
    node_visit_members(object, add_member, members);
    g_ptr_array_sort(members, compare_members);
    for (guint i = 0; i < members->len; i++) {
        size_t size = 0;
        const void *member = g_bytes_get_data(members->pdata[i], &size);
        put_blob(out, member, size);
    }
}

/* The same arguments mean other files in another folder. */
static void put_places(GString *out, const struct tool_call *call)
{
    if (call->shell_cwd)
        put_blob(out, call->shell_cwd, strlen(call->shell_cwd));
    for (guint i = 0; i < call->targets->len; i++) {
        const char *path = g_array_index(call->targets, struct target, i).path;
        if (path)
            put_blob(out, path, strlen(path));
    }
}

static char *digest_frozen(struct gate *gate, const GString *frozen)
{
    GString *digest = g_string_new(NULL);
    struct digester *digester =
        digester_new(gate->recorder ? &gate->recorder->params_key : &(struct digest_key){ 0 });
    digest_append(digester, digest, DIGEST_FULL, frozen->str, frozen->len);
    digester_free(digester);
    return g_string_free(digest, false);
}

/* An approval must never cover other parameters than it was given for. But a client writes the
 * arguments anew for each event and each retry, and not always in one order. */
char *call_params_digest(struct gate *gate, const struct tool_call *call)
{
    g_autoptr(GString) frozen = g_string_new(NULL);
    put_blob(frozen, call->operation, strlen(call->operation));
    if (call->request && node_type(call->arguments) == NODE_OBJECT)
        put_sorted_members(frozen, call->arguments);
    else
        json_put_canonical(frozen, call->arguments.json);
    if (call->request && !mcp_tool_of(call->operation))
        put_places(frozen, call);
    return digest_frozen(gate, frozen);
}

static void set_target(struct gate *gate, const struct target *target,
                       struct reached_target reached)
{
    gate_set_text(gate, FIELD_EFFECT, field_choice_name(FIELD_EFFECT, target->effect));
    if (target->declared)
        gate_set_text(gate, FIELD_EFFECT_SOURCE,
                      field_choice_name(FIELD_EFFECT_SOURCE, EFFECT_SOURCE_TOOLS));
    gate_set_text(gate, FIELD_RESOURCE, reached.resource);
    gate_set_text(gate, FIELD_COMMAND, target->command);
    gate_set_text(gate, FIELD_RECIPIENT, target->recipient);
    gate_set_text(gate, FIELD_CLASSIFICATION, target->classification);
    gate_set_attr(gate, NAMED_AS_ATTR, reached.named);
    gate_set_attr(gate, TARGETS_ATTR, target->has_unknown_targets ? "unknown" : NULL);
    gate_set_attr(gate, UNREADABLE_ATTR, target->unreadable);
    gate_set_attr(gate, CONDITIONAL_ATTR,
                  target->is_conditional || target->needs_failed_cd ? "yes" : NULL);
}

static void describe_target(struct judged_call *judged, guint index, struct bytes payload)
{
    struct gate *gate = judged->gate;
    const struct tool_call *call = judged->call;
    const struct target *target = &g_array_index(call->targets, struct target, index);
    GArray *names = g_array_new(false, false, sizeof(struct other_name));
    const struct reached_target reached =
        target_reach(target, judged->linked_folders, names, &judged->arena);
    gate_begin_event(gate, KIND_ACTION, COMPONENT_HARNESS);
    gate_set_text(gate, FIELD_OPERATION, call->operation);
    set_target(gate, target, reached);
    if (judged->names_principal)
        gate_set_text(gate, FIELD_PRINCIPAL, gate->options.principal);
    gate_set_text(gate, FIELD_ACTOR, call->actor ? call->actor : gate->options.actor);
    gate_set_text(gate, FIELD_PARAMS, judged->params);
    if (payload.size > 0)
        event_builder_set_payload(gate->builder, payload.at, payload.size);
    judged->events[index] = gate_finish_event(gate, &judged->arena);
    if (template_has_budgets(gate->task.state.ceiling.template))
        event_set_times(judged->events[index], target->times, &judged->arena);
    judged->targets[index] = (struct call_target){
        .action = judged->events[index],
        .reading = reached.is_file ? MIN(target->reading, READS_FILE) : target->reading,
        .is_file = reached.is_file,
        .is_unresolved = target->unresolved || reached.is_unknown,
        .other_names = names,
    };
}

/* Links and folders can change between an approval and its use. So where they decide what a call
 * reaches, the approval is also bound to the places that its approver is shown. */
static const char *place_params(struct judged_call *judged, const struct tool_call *written)
{
    bool has_moved = judged->count != written->targets->len;
    for (guint i = 0; !has_moved && i < judged->count; i++)
        has_moved = event_attr(judged->events[i], NAMED_AS_ATTR) ||
                    g_array_index(judged->call->targets, struct target, i).path !=
                        g_array_index(written->targets, struct target, i).path;
    if (!has_moved)
        return judged->params;
    g_autoptr(GString) places = g_string_new(NULL);
    for (guint i = 0; i < judged->count; i++) {
        const char *resource = event_text(judged->events[i], FIELD_RESOURCE);
        put_blob(places, resource ? resource : "", text_of(resource).size);
    }
    g_autofree char *digest = digest_frozen(judged->gate, places);
    g_autofree char *params =
        g_strconcat(judged->params, PARAMS_PLACES_MARK, strrchr(digest, ':') + 1, NULL);
    return arena_strdup(&judged->arena, params);
}

static struct judged_call open_call(struct gate *gate, const struct tool_call *call,
                                    struct bytes payload, bool has_run)
{
    const struct event *start = gate->task.state.start;
    struct judged_call judged = {
        .gate = gate,
        .params = call_params_digest(gate, call),
        .names_principal = start
                               ? !event_has(start, FIELD_PRINCIPAL) || !gate_check_start(gate, NULL)
                               : gate->view.is_cut_off,
    };
    judged.call = shell_places_settle(call, has_run, &judged.arena);
    judged.count = judged.call->targets->len;
    judged.events = arena_new(&judged.arena, struct event *, judged.count);
    judged.targets = arena_new(&judged.arena, struct call_target, judged.count);
    judged.linked_folders = linked_folders_find(&gate->task.state.ceiling, &judged.arena);
    for (guint i = 0; i < judged.count; i++)
        describe_target(&judged, i, i == 0 ? payload : (struct bytes){ 0 });
    judged.placed_params = place_params(&judged, call);
    record_count_set(judged.events[0], call, (struct bytes){ 0 });
    return judged;
}

struct judged_call judged_call_open(struct gate *gate, const struct tool_call *call,
                                    struct bytes payload)
{
    return open_call(gate, call, payload, false);
}

struct judged_call judged_call_open_done(struct gate *gate, const struct tool_call *call,
                                         struct bytes payload)
{
    return open_call(gate, call, payload, true);
}

void judged_call_clear(struct judged_call *judged)
{
    for (guint i = 0; i < judged->count; i++)
        g_array_unref(judged->targets[i].other_names);
    g_array_unref(judged->call->targets);
    g_array_unref(judged->call->mentions);
    g_free(judged->params);
    g_clear_pointer(&judged->decision.removes, g_ptr_array_unref);
    arena_clear(&judged->arena);
}

/* A word such as /api/ is a pattern or a route, unless this machine has a folder /api. */
static bool looks_like_place(const struct target *mention)
{
    if (!mention->path)
        return true;
    g_autofree char *top = g_strndup(mention->path, 1 + strcspn(mention->path + 1, "/*"));
    return g_file_test(top, G_FILE_TEST_EXISTS);
}

void judged_call_add_mentions(struct judged_call *judged)
{
    GArray *names = judged->targets[0].other_names;
    for (guint i = 0; i < judged->call->mentions->len; i++) {
        const struct target *mention = &g_array_index(judged->call->mentions, struct target, i);
        const enum name_kind kind = looks_like_place(mention) ? NAME_MENTIONED : NAME_POSSIBLE;
        guint added = names->len;
        target_reach(mention, judged->linked_folders, names, &judged->arena);
        for (; added < names->len; added++)
            if (g_array_index(names, struct other_name, added).kind == NAME_OF_LINK)
                g_array_index(names, struct other_name, added).kind = kind;
    }
}

static const char *guard_text(struct judged_call *judged, const char *rule, const char *name)
{
    g_autofree char *clean = redactor_clean(judged->gate->redactor, FIELD_RESOURCE, name);
    g_autofree char *text = g_strdup_printf("%s. Name a place that neither holds it nor is in it, "
                                            "or ask the user. This call reaches it through %s",
                                            rule, clean);
    return arena_strdup(&judged->arena, text);
}

static const char *find_obstacle(struct judged_call *judged)
{
    const struct gate *gate = judged->gate;
    if (judged->call->fault)
        return judged->call->fault;
    const char *name = call_reaches_folder(judged->call, gate->options.outbox.folder);
    if (name)
        return guard_text(judged, "the activity log's folder is out of bounds", name);
    if ((name = call_changes_log(judged->call)) != NULL) {
        g_autofree char *text =
            g_strdup_printf("only a person may run `%s`, and not through the agent", name);
        return arena_strdup(&judged->arena, text);
    }
    if (gate->options.config_file &&
        (name = call_may_change(judged->call, gate->options.config_file)))
        return guard_text(judged, "the harness's configuration file may not be changed", name);
    if (!gate_check_start(gate, NULL))
        return "a broker has started the task under another template or principal";
    return NULL;
}

static void set_rules(struct judged_call *judged)
{
    for (guint i = 0; i < judged->count; i++) {
        const struct grant *rule = call_decision_rule(&judged->decision, &judged->targets[i]);
        if (rule)
            event_set_text(judged->events[i], FIELD_RULE, rule->id);
    }
}

static void decide_by_template(struct judged_call *judged, const char *ruled_out)
{
    const struct gate *gate = judged->gate;
    const int64_t now = g_get_real_time();
    judged->obstacle =
        ruled_out || !task_is_running(&gate->task.state, now) ? ruled_out : find_obstacle(judged);
    if (judged->obstacle) {
        judged->decision.denial = REASON_OTHER;
        return;
    }
    judged_call_add_mentions(judged);
    judged->decision = policy_decide_call(&gate->task.state, judged->targets, judged->count,
                                          judged->placed_params, gate->options.can_ask, now);
    const bool is_for_approver =
        gate->options.enforce &&
        (judged->decision.approval || judged->decision.denial == REASON_APPROVAL);
    for (guint i = 0; is_for_approver && i < judged->count; i++)
        event_set_text(judged->events[i], FIELD_PARAMS, judged->placed_params);
}

void judged_call_decide(struct judged_call *judged, const char *ruled_out)
{
    const struct task_state *task = &judged->gate->task.state;
    /* The budgets depend on both. */
    event_set_number(judged->events[0], FIELD_BYTES_OUT,
                     (int64_t)(judged->call->arguments.json.size + judged->call->input_bytes));
    event_set_text(judged->events[0], FIELD_REQUEST, judged->call->request);
    if (judged->gate->options.enforce || (task->ceiling.template && task->dispatch == task->start))
        decide_by_template(judged, ruled_out);
    else
        judged->decision = policy_decide_by_baselines(task, judged->targets, judged->count);
    set_rules(judged);
}

GStrv judged_call_rules(const struct judged_call *judged)
{
    GStrv rules = g_new0(char *, judged->count + 1);
    for (guint i = 0; i < judged->count; i++) {
        const char *rule = event_text(judged->events[i], FIELD_RULE);
        rules[i] = g_strdup(rule ? rule : "");
    }
    return rules;
}

bool judged_call_turns_ratchet(const struct judged_call *judged)
{
    const struct call_decision *decision = &judged->decision;
    return !decision->denial && decision->removes && decision->removes->len > 0;
}

bool judged_call_shows(const struct judged_call *judged, guint index)
{
    const struct target *target = &g_array_index(judged->call->targets, struct target, index);
    return index == 0 || !target->needs_failed_cd || target->is_conditional ||
           (judged->decision.denial && judged->decision.culprit == &judged->targets[index]);
}

void judged_call_list(struct judged_call *judged, GPtrArray *events, const char *request)
{
    const bool takes_hint = !event_has(judged->events[0], FIELD_EFFECT) && judged->call->hint;
    for (guint i = 0; i < judged->count; i++) {
        struct event *event = judged->events[i];
        event_set_text(event, FIELD_REQUEST, request);
        if (takes_hint) {
            event_set_number(event, FIELD_EFFECT, judged->call->hint);
            event_set_number(event, FIELD_EFFECT_SOURCE, EFFECT_SOURCE_HINT);
        }
        if (judged_call_shows(judged, i))
            g_ptr_array_add(events, event);
    }
}

#include "enforce/gate_internal.h"

#include "enforce/decision_records.h"
#include "enforce/links.h"
#include "enforce/project.h"
#include "enforce/remote/remote_recorder.h"
#include "policy/ratchet.h"
#include "store/secret_patterns.h"

#include <inttypes.h>

bool gate_init(struct gate *gate, const struct gate_options *options, const struct digest_key *key,
               GError **error)
{
    gate->options = *options;
    gate->redactor = redactor_for_folder(options->outbox.folder, NULL, key, error);
    if (!gate->redactor)
        return false;
    gate->digester = digester_new(key);
    gate->builder = event_builder_new(gate->redactor);
    gate->task_id = redactor_clean(gate->redactor, FIELD_TASK, options->task);
    g_autoptr(GError) unreadable = NULL;
    gate->aliases = aliases_load(options->outbox.folder, NULL, gate->redactor, &unreadable);
    if (unreadable)
        options->notice(unreadable->message, options->context);
    gate->task = (struct live_task){ .id = gate->task_id, .aliases = gate->aliases };
    return true;
}

struct gate *gate_open(const struct gate_options *options, GError **error)
{
    g_autoptr(Gate) gate = g_new0(struct gate, 1);
    gate->options = *options;
    const struct recorder_options remote = { &gate->options.outbox, options->template,
                                             options->actor, options->enforce, options->offline };
    gate->recorder = options->outbox.url ? remote_recorder_open(&remote, error)
                                         : log_recorder_open(options->outbox.folder, error);
    if (!gate->recorder || !gate_init(gate, options, &gate->recorder->key, error))
        return NULL;
    return g_steal_pointer(&gate);
}

void gate_close(struct gate *gate)
{
    if (!gate)
        return;
    live_task_clear(&gate->task);
    aliases_free(gate->aliases);
    g_clear_pointer(&gate->builder, event_builder_free);
    g_clear_pointer(&gate->digester, digester_free);
    g_clear_pointer(&gate->redactor, redactor_free);
    if (gate->recorder)
        gate->recorder->type->close(gate->recorder);
    g_free(gate->task_id);
    g_free(gate);
}

void gate_set_text(struct gate *gate, enum field_id id, const char *text)
{
    if (text && !event_builder_set_text(gate->builder, id, text, strlen(text), NULL))
        g_assert_not_reached();
}

void gate_set_attr(struct gate *gate, const char *name, const char *value)
{
    if (value)
        event_builder_add_attr(gate->builder, name, strlen(name), value, strlen(value));
}

void gate_begin_event(struct gate *gate, enum kind kind, enum component component)
{
    g_autofree char *id = g_uuid_string_random();
    event_builder_begin(gate->builder);
    if (!event_builder_set_number(gate->builder, FIELD_TIME, g_get_real_time(), NULL))
        g_assert_not_reached();
    gate_set_text(gate, FIELD_KIND, field_choice_name(FIELD_KIND, kind));
    gate_set_text(gate, FIELD_COMPONENT, field_choice_name(FIELD_COMPONENT, component));
    gate_set_text(gate, FIELD_ID, id);
    gate_set_text(gate, FIELD_TASK, gate->task_id);
}

struct event *gate_finish_event(struct gate *gate, struct arena *arena)
{
    struct event event;
    event_init(&event);
    if (!event_builder_finish(gate->builder, &event, NULL))
        g_assert_not_reached();
    return event_copy(&event, arena);
}

int64_t gate_add_transition(struct gate *gate, struct batch *batch, const GPtrArray *removes,
                            const char *request)
{
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_RATCHET, COMPONENT_HARNESS);
    gate_set_text(gate, FIELD_REQUEST, request);
    struct event *transition = gate_finish_event(gate, &arena);
    gate_begin_event(gate, KIND_RATCHET_ACK, COMPONENT_HARNESS);
    struct event *ack = gate_finish_event(gate, &arena);
    const int64_t version = transition_fill(transition, ack, &gate->task.state, removes, &arena);
    batch_add(batch, transition);
    batch_add(batch, ack);
    return version;
}

static bool check_same(const struct event *record, enum field_id id, const char *given,
                       GError **error)
{
    const char *started = record ? event_text(record, id) : NULL;
    return !given || !started || g_str_equal(given, started) ||
           fail(error, ERROR_USAGE,
                "the task was started with the %s \"%s\"; begin a new conversation or task",
                fields[id].name, started);
}

bool gate_check_start(const struct gate *gate, GError **error)
{
    const struct gate_options *options = &gate->options;
    g_autofree char *template =
        options->template ? redactor_clean(gate->redactor, FIELD_TEMPLATE, options->template)
                          : NULL;
    g_autofree char *principal =
        options->principal ? principal_normalize(gate->redactor, options->principal) : NULL;
    const struct event *start = gate->task.state.start;
    const bool is_principal = !principal || (start && start->inherits_principal) ||
                              live_task_has_principal(&gate->task, principal);
    return check_same(start, FIELD_TEMPLATE, template, error) &&
           (is_principal || check_same(start, FIELD_PRINCIPAL, principal, error));
}

static bool is_without_collector(const struct gate *gate)
{
    return gate->view.is_cut_off || gate->view.is_offline;
}

static bool fail_without_collector(const struct gate *gate, const char *template, GError **error)
{
    if (gate->view.is_cut_off)
        return fail(error, ERROR_FAILED, "%s", gate->view.obstacle);
    return fail(error, ERROR_FAILED,
                "the collector is away, and this machine has no copy of \"%s\"", template);
}

static bool check_enforceable(const struct gate *gate, GError **error)
{
    const struct live_task *task = &gate->task;
    const struct event *start = task->state.start;
    const char *name = event_text(start, FIELD_TEMPLATE);
    if (!name)
        return fail(
            error, ERROR_USAGE,
            "the task was started with no template to enforce; begin a new conversation or task");
    if (task->state.ceiling.template)
        return true;
    if (is_without_collector(gate))
        return fail_without_collector(gate, name, error);
    return registry_versions(task->registry, name, error) &&
           fail(error, ERROR_FAILED, "version %" PRId64 " of \"%s\" is not registered",
                event_number(start, FIELD_TEMPLATE_VERSION), name);
}

static const struct template *find_newest(const struct gate *gate, GError **error)
{
    const struct gate_options *options = &gate->options;
    const struct template *newest =
        registry_find_at(gate->task.registry, options->template, INT64_MAX);
    if (newest && !gate->view.is_cut_off)
        return newest;
    if (!options->outbox.url)
        registry_versions(gate->task.registry, options->template, error);
    else if (is_without_collector(gate))
        fail_without_collector(gate, options->template, error);
    else
        fail(error, ERROR_FAILED, "the collector has no template \"%s\"", options->template);
    return NULL;
}

/* The template of a new task. It stays NULL where the start is to name no version: the copy of a
 * collector's template that a recording harness has may be old. */
static bool find_template(const struct gate *gate, const struct template **template, GError **error)
{
    const struct gate_options *options = &gate->options;
    if (!options->template)
        return !options->enforce || fail(error, ERROR_USAGE, "--enforce needs a --template");
    if (options->outbox.url && !options->enforce)
        return true;
    g_autoptr(GError) cause = NULL;
    *template = find_newest(gate, options->enforce ? error : &cause);
    if (cause) {
        g_prefix_error(&cause, "recording without a template: ");
        options->notice(cause->message, options->context);
    }
    return *template || !options->enforce;
}

static bool check_template(struct gate *gate, struct batch *batch G_GNUC_UNUSED,
                           void *context G_GNUC_UNUSED, GError **error)
{
    const struct template *template = NULL;
    return find_template(gate, &template, error);
}

/* Only a collector need be asked, so the local log's lock is not waited for. */
bool gate_check_template(struct gate *gate, GError **error)
{
    const struct gate_options *options = &gate->options;
    if (options->enforce && options->template && options->outbox.url)
        return gate_decide(gate, check_template, NULL, error);
    return gate->recorder->type->read(gate->recorder, &gate->task, error) &&
           (!options->enforce || check_template(gate, NULL, NULL, error));
}

/* Starts, ends and resumptions are ordered by time, which must hold when the clock steps back. */
static void date_after(struct event *event, const struct event *earlier)
{
    if (earlier && event_time(earlier) >= event_time(event))
        event_set_number(event, FIELD_TIME, event_time(earlier) + 1);
}

/* A grant covers only the path that is really reached, so the folders are real ones too. */
void gate_begin_start(struct gate *gate)
{
    const struct gate_options *options = &gate->options;
    const bool has_home = options->home && options->home[0] == '/';
    g_autofree char *home = has_home ? path_resolve(options->home) : NULL;
    g_autofree char *project = project_folder_of(options->cwd, options->home);
    gate_begin_event(gate, KIND_TASK_START, COMPONENT_HARNESS);
    gate_set_text(gate, FIELD_TEMPLATE, options->template);
    gate_set_text(gate, FIELD_PRINCIPAL, options->principal);
    gate_set_text(gate, FIELD_ACTOR, options->actor);
    gate_set_attr(gate, HOME_ATTR, home);
    gate_set_attr(gate, PROJECT_ATTR, project);
}

static void add_start(struct gate *gate, struct batch *batch, const struct template *template,
                      bool is_resumed)
{
    const struct task_state *task = &gate->task.state;
    g_auto(Arena) arena = { 0 };
    gate_begin_start(gate);
    gate_set_text(gate, FIELD_OPERATION, is_resumed ? RESUME_OPERATION : NULL);
    struct event *start = gate_finish_event(gate, &arena);
    if (template)
        event_set_number(start, FIELD_TEMPLATE_VERSION, template->version);
    if (is_resumed)
        date_after(start, task->end);
    batch_add(batch, start);
}

static void fire_every_rule(struct gate *gate, struct batch *batch, const struct ceiling *ceiling)
{
    g_autoptr(GPtrArray) removes = g_ptr_array_new();
    for (size_t i = 0; i < ceiling->count; i++) {
        const struct grant *grant = &ceiling->template->grants[i];
        if (!ceiling->grants[i].removed_by && ratchet_can_remove(ceiling->template, grant->id))
            g_ptr_array_add(removes, (void *)grant);
    }
    if (removes->len > 0)
        gate_add_transition(gate, batch, removes, NULL);
}

/* For want of the collector, the task's template is not known, and a later call will not know of
 * the session's past. A transition without grants stands for whatever the template's rules remove.
 */
static void fire_before_start(struct gate *gate, struct batch *batch)
{
    const struct template *known =
        registry_find_at(gate->task.registry, gate->options.template, INT64_MAX);
    if (!known || known->rule_count > 0)
        gate_add_transition(gate, batch, NULL, NULL);
}

/* A task whose state is lost has started before. Unless the collector can tell, it gets no second
 * start, so that its outcomes are still recorded. But a fork or a resumption must leave its mark.
 */
static bool is_presumed_started(const struct gate *gate, enum session_origin origin)
{
    if (!gate->recorder->is_task_lost)
        return false;
    return gate->options.enforce ? origin != SESSION_FORKED : origin != SESSION_RESUMED;
}

struct beginning {
    enum session_origin origin;
    GError *trouble; /* why the task has not started, although the batch is to be recorded */
};

static void start_task(struct gate *gate, struct batch *batch, struct beginning *beginning)
{
    const bool has_past = gate->options.enforce && beginning->origin != SESSION_NEW;
    const struct template *template = NULL;
    if (is_presumed_started(gate, beginning->origin))
        return;
    if (!find_template(gate, &template, &beginning->trouble)) {
        /* The task may have ended on another machine, and no later call would reopen it. */
        if (beginning->origin == SESSION_RESUMED && gate->options.template &&
            is_without_collector(gate))
            add_start(gate, batch, NULL, true);
        if (has_past && gate->options.template && gate->options.outbox.url)
            fire_before_start(gate, batch);
        return;
    }
    add_start(gate, batch, template, beginning->origin == SESSION_RESUMED);
    if (has_past) {
        g_auto(Arena) arena = { 0 };
        const struct ceiling ceiling = ceiling_at_dispatch(template, NULL, &arena);
        fire_every_rule(gate, batch, &ceiling);
    }
}

/* A call that is only recorded runs anyway, so no change of flags may keep it out of the log. */
static bool may_join(const struct gate *gate, GError **error)
{
    return !gate->options.enforce ||
           (gate_check_start(gate, error) && check_enforceable(gate, error));
}

static bool join_task(struct gate *gate, struct batch *batch, enum session_origin origin,
                      GError **error)
{
    const struct task_state *task = &gate->task.state;
    const bool enforce = gate->options.enforce;
    const bool names_version = enforce || !gate->options.outbox.url;
    if (!may_join(gate, error))
        return false;
    if (origin == SESSION_RESUMED && task->end && end_can_be_undone(task->end))
        add_start(gate, batch, names_version ? task->ceiling.template : NULL, true);
    /* If the first start was pruned, its transitions may have gone with it. */
    if (enforce && (origin == SESSION_FORKED ||
                    (origin == SESSION_RESUMED && event_resumes_task(task->start))))
        fire_every_rule(gate, batch, &task->ceiling);
    return true;
}

static bool begin_task(struct gate *gate, struct batch *batch, void *context, GError **error)
{
    struct beginning *beginning = context;
    g_clear_error(&beginning->trouble);
    if (gate->task.state.start)
        return join_task(gate, batch, beginning->origin, error);
    start_task(gate, batch, beginning);
    return true;
}

bool gate_begin(struct gate *gate, enum session_origin origin, GError **error)
{
    /* There is nothing to record, and each decision checks the start again. */
    if (gate->task.state.start && (origin == SESSION_NEW || origin == SESSION_CONTINUED) &&
        may_join(gate, NULL))
        return true;
    struct beginning beginning = { origin, NULL };
    const bool is_recorded = gate_decide(gate, begin_task, &beginning, error);
    if (!beginning.trouble)
        return is_recorded;
    g_clear_error(error);
    g_propagate_error(error, beginning.trouble);
    return false;
}

bool gate_is_cut_off(const struct gate *gate)
{
    return gate->view.is_cut_off;
}

struct ending {
    enum component component;
    enum outcome outcome;
    bool must_exist;
};

static bool end_task(struct gate *gate, struct batch *batch, void *context, GError **error)
{
    const struct ending *ending = context;
    if (ending->must_exist && !gate->task.state.start && !gate->recorder->is_task_lost)
        return fail(error, ERROR_USAGE, "no task \"%s\" has started; see aalog tasks",
                    gate->task_id);
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_TASK_END, ending->component);
    gate_set_text(gate, FIELD_OUTCOME, field_choice_name(FIELD_OUTCOME, ending->outcome));
    struct event *end = gate_finish_event(gate, &arena);
    date_after(end, gate->task.state.resumed);
    batch_add(batch, end);
    return true;
}

/* An end only takes away, so it needs no current state. */
bool gate_end(struct gate *gate, enum component component, enum outcome outcome, bool must_exist,
              GError **error)
{
    struct ending ending = { component, outcome, must_exist };
    if (gate_commit(gate, false, end_task, &ending, error) != COMMIT_DONE)
        return false;
    if (component == COMPONENT_BROKER)
        return gate->recorder->type->deliver(gate->recorder, true, error);
    gate_deliver(gate);
    return true;
}

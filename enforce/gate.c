#include "enforce/gate_internal.h"

#include "enforce/links.h"
#include "enforce/project.h"
#include "policy/ratchet.h"
#include "store/secret_patterns.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

/* The first leaves time to record a denial. The second applies after a wait in vain. */
static const GTimeSpan lock_wait = GATE_DEADLINE - 2 * G_TIME_SPAN_SECOND;
static const GTimeSpan short_lock_wait = 100 * G_TIME_SPAN_MILLISECOND;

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
    gate->recorder = recorder_open(&options->outbox, error);
    struct digest_key key;
    if (!gate->recorder || !store_digest_key(recorder_store(gate->recorder), &key, error) ||
        !gate_init(gate, options, &key, error))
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
    recorder_close(gate->recorder);
    g_free(gate->task_id);
    g_free(gate);
}

bool gate_catch_up(struct gate *gate, struct file_lock **lock, GError **error)
{
    struct store *store = recorder_store(gate->recorder);
    g_autofree char *path = g_build_filename(store_folder(store), "harness.lock", NULL);
    const int64_t limit =
        g_get_monotonic_time() + (gate->is_locked_out ? short_lock_wait : lock_wait);
    while (!(*lock = file_lock_take(path, O_RDWR | O_CREAT | O_NONBLOCK, NULL)) &&
           errno == EWOULDBLOCK && g_get_monotonic_time() < limit)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    gate->is_locked_out = !*lock;
    return live_task_refresh(&gate->task, store, error);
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

void gate_report(struct gate *gate, const GError *trouble)
{
    if (trouble && !gate->failing)
        gate->options.notice(trouble->message, gate->options.context);
    gate->failing = trouble != NULL;
}

void gate_deliver(struct gate *gate)
{
    g_autoptr(GError) trouble = NULL;
    if (!recorder_deliver(gate->recorder, false, &trouble))
        g_prefix_error(&trouble, "records wait in the outbox: ");
    gate_report(gate, trouble);
}

bool gate_record(struct gate *gate, struct batch *batch, bool urgent, GError **error)
{
    if (!store_append(recorder_store(gate->recorder), &batch, 1, error))
        return false;
    if (urgent)
        return recorder_deliver(gate->recorder, true, error);
    gate_deliver(gate);
    return true;
}

static bool record_one(struct gate *gate, const struct event *event, bool urgent, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    batch_add(batch, event);
    return gate_record(gate, batch, urgent, error);
}

bool gate_note_gap(struct gate *gate, int64_t since, GError **error)
{
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_GAP, COMPONENT_HARNESS);
    struct event *gap = gate_finish_event(gate, &arena);
    event_set_number(gap, FIELD_UNTIL, MAX(event_time(gap), since + 1));
    event_set_number(gap, FIELD_TIME, since);
    return record_one(gate, gap, false, error);
}

bool gate_settle_losses(struct gate *gate)
{
    if (gate->lost_since && gate_note_gap(gate, gate->lost_since, NULL))
        gate->lost_since = 0;
    return gate->has_lost;
}

int64_t gate_add_transition(struct gate *gate, struct batch *batch, const GPtrArray *removes,
                            const char *request)
{
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_RATCHET, COMPONENT_HARNESS);
    gate_set_text(gate, FIELD_REQUEST, request);
    gate_set_text(gate, FIELD_AWAITING, "harness");
    for (guint i = 0; removes && i < removes->len; i++)
        gate_set_text(gate, FIELD_GRANTS, ((const struct grant *)removes->pdata[i])->id);
    struct event *transition = gate_finish_event(gate, &arena);
    gate_begin_event(gate, KIND_RATCHET_ACK, COMPONENT_HARNESS);
    struct event *ack = gate_finish_event(gate, &arena);
    const int64_t version = gate->task.state.ratchet + 1;
    event_set_number(transition, FIELD_RATCHET, version);
    event_set_number(ack, FIELD_RATCHET, version);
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
    return check_same(start, FIELD_TEMPLATE, template, error) &&
           check_same(start && start->inherits_principal ? NULL : start, FIELD_PRINCIPAL,
                      principal ? aliases_main(gate->aliases, principal) : NULL, error);
}

static bool check_enforceable(const struct live_task *task, GError **error)
{
    const struct event *start = task->state.start;
    const char *name = event_text(start, FIELD_TEMPLATE);
    if (!name)
        return fail(
            error, ERROR_USAGE,
            "the task was started with no template to enforce; begin a new conversation or task");
    if (task->state.ceiling.template)
        return true;
    return registry_versions(task->registry, name, error) &&
           fail(error, ERROR_FAILED, "version %" PRId64 " of \"%s\" is not registered",
                event_number(start, FIELD_TEMPLATE_VERSION), name);
}

/* The version that a new task gets, or -1 for none. */
static bool find_version(struct gate *gate, int64_t *version, GError **error)
{
    const struct gate_options *options = &gate->options;
    *version = -1;
    if (!options->template)
        return !options->enforce || fail(error, ERROR_USAGE, "--enforce needs a --template");
    g_autoptr(GError) cause = NULL;
    *version = recorder_newest_version(gate->recorder, gate->task.registry, options->template,
                                       !options->enforce, options->enforce ? error : &cause);
    if (cause) {
        g_prefix_error(&cause, "recording without a template: ");
        options->notice(cause->message, options->context);
    }
    return *version >= 0 || !options->enforce;
}

bool gate_check_template(struct gate *gate, GError **error)
{
    int64_t version = -1;
    return live_task_refresh(&gate->task, recorder_store(gate->recorder), error) &&
           (!gate->options.enforce || find_version(gate, &version, error));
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

static void add_start(struct gate *gate, struct batch *batch, int64_t version, bool is_resumed)
{
    const struct task_state *task = &gate->task.state;
    g_auto(Arena) arena = { 0 };
    gate_begin_start(gate);
    gate_set_text(gate, FIELD_OPERATION, is_resumed ? RESUME_OPERATION : NULL);
    struct event *start = gate_finish_event(gate, &arena);
    if (version >= 0)
        event_set_number(start, FIELD_TEMPLATE_VERSION, version);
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

/* The collector is away, so a later call will start the task, and will not know of the session's
 * past. A transition without grants stands for whatever the template's rules remove. */
static void fire_before_start(struct gate *gate)
{
    const struct template *known =
        registry_find_at(gate->task.registry, gate->options.template, INT64_MAX);
    if (known && known->rule_count == 0)
        return;
    g_autoptr(Batch) batch = batch_new();
    g_autoptr(GError) trouble = NULL;
    gate_add_transition(gate, batch, NULL, NULL);
    if (!store_append(recorder_store(gate->recorder), &batch, 1, &trouble))
        gate_report(gate, trouble);
}

static bool start_task(struct gate *gate, struct batch *batch, enum session_origin origin,
                       GError **error)
{
    int64_t version = -1;
    if (!find_version(gate, &version, error)) {
        if (origin != SESSION_NEW && gate->options.template && gate->options.outbox.url)
            fire_before_start(gate);
        return false;
    }
    add_start(gate, batch, version, origin == SESSION_RESUMED);
    if (!gate->options.enforce || origin == SESSION_NEW)
        return true;
    /* A collector's template has only now been registered. */
    if (!live_task_refresh(&gate->task, recorder_store(gate->recorder), error))
        return false;
    g_auto(Arena) arena = { 0 };
    const struct ceiling ceiling = ceiling_at_dispatch(
        registry_find(gate->task.registry, gate->options.template, version), NULL, &arena);
    fire_every_rule(gate, batch, &ceiling);
    return true;
}

static bool join_task(struct gate *gate, struct batch *batch, enum session_origin origin,
                      GError **error)
{
    const struct task_state *task = &gate->task.state;
    const bool enforce = gate->options.enforce;
    /* A call that is only recorded runs anyway, so no change of flags may keep it out of the log.
     */
    if (enforce && (!gate_check_start(gate, error) || !check_enforceable(&gate->task, error)))
        return false;
    if (origin == SESSION_RESUMED && task->end && end_can_be_undone(task->end))
        add_start(gate, batch, task->ceiling.template ? task->ceiling.template->version : -1, true);
    /* If the first start was pruned, its transitions may have gone with it. */
    if (enforce && (origin == SESSION_FORKED ||
                    (origin == SESSION_RESUMED && event_resumes_task(task->start))))
        fire_every_rule(gate, batch, &task->ceiling);
    return true;
}

bool gate_begin(struct gate *gate, enum session_origin origin, GError **error)
{
    g_autoptr(FileLock) lock = NULL;
    g_autoptr(Batch) batch = batch_new();
    if (!gate_catch_up(gate, &lock, error) ||
        !(gate->task.state.start ? join_task : start_task)(gate, batch, origin, error))
        return false;
    return batch_count(batch) == 0 ||
           (gate_record(gate, batch, gate->options.enforce, error) &&
            live_task_refresh(&gate->task, recorder_store(gate->recorder), error));
}

bool gate_end(struct gate *gate, enum component component, enum outcome outcome, bool must_exist,
              GError **error)
{
    g_autoptr(FileLock) lock = NULL;
    if (!gate_catch_up(gate, &lock, error))
        return false;
    if (must_exist && !gate->task.state.start)
        return fail(error, ERROR_USAGE, "no task \"%s\" has started; see aalog tasks",
                    gate->task_id);
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_TASK_END, component);
    gate_set_text(gate, FIELD_OUTCOME, field_choice_name(FIELD_OUTCOME, outcome));
    struct event *end = gate_finish_event(gate, &arena);
    date_after(end, gate->task.state.resumed);
    return record_one(gate, end, true, error);
}

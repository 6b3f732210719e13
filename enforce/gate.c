#include "enforce/gate_internal.h"

#include "store/secret_patterns.h"

#include <fcntl.h>
#include <inttypes.h>

struct gate *gate_open(const struct gate_options *options, GError **error)
{
    g_autoptr(Gate) gate = g_new0(struct gate, 1);
    gate->options = *options;
    gate->outbox = outbox_open(&options->outbox, error);
    struct digest_key key;
    if (!gate->outbox || !store_digest_key(outbox_store(gate->outbox), &key, error))
        return NULL;
    gate->redactor = redactor_for_folder(options->outbox.folder, NULL, &key, error);
    if (!gate->redactor)
        return NULL;
    gate->digester = digester_new(&key);
    gate->builder = event_builder_new(gate->redactor);
    gate->task_id = redactor_clean(gate->redactor, FIELD_TASK, options->task);
    g_autoptr(GError) unreadable = NULL;
    gate->aliases = aliases_load(options->outbox.folder, NULL, gate->redactor, &unreadable);
    if (unreadable)
        options->notice(unreadable->message, options->context);
    gate->task = (struct live_task){ .id = gate->task_id, .aliases = gate->aliases };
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
    outbox_close(gate->outbox);
    g_free(gate->task_id);
    g_free(gate);
}

struct file_lock *gate_lock(struct gate *gate, GError **error)
{
    struct store *store = outbox_store(gate->outbox);
    g_autofree char *path = g_build_filename(store_folder(store), "harness.lock", NULL);
    g_autoptr(FileLock) lock = file_lock_take(path, O_RDWR | O_CREAT, error);
    return lock && live_task_refresh(&gate->task, store, error) ? g_steal_pointer(&lock) : NULL;
}

void gate_set_text(struct gate *gate, enum field_id id, const char *text)
{
    if (text && !event_builder_set_text(gate->builder, id, text, strlen(text), NULL))
        g_assert_not_reached();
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

bool gate_record(struct gate *gate, struct batch *batch, bool urgent, GError **error)
{
    if (!store_append(outbox_store(gate->outbox), &batch, 1, error))
        return false;
    if (urgent)
        return outbox_deliver(gate->outbox, true, error);
    g_autoptr(GError) trouble = NULL;
    if (!outbox_deliver(gate->outbox, false, &trouble))
        g_prefix_error(&trouble, "records wait in the outbox: ");
    gate_report(gate, trouble);
    return true;
}

static bool record_one(struct gate *gate, const struct event *event, bool urgent, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    batch_add(batch, event);
    return gate_record(gate, batch, urgent, error);
}

static bool start_task(struct gate *gate, GError **error)
{
    const struct gate_options *options = &gate->options;
    g_autoptr(GError) cause = NULL;
    int64_t version = -1;
    if (options->template)
        version = outbox_newest_version(gate->outbox, gate->task.registry, options->template,
                                        !options->enforce, &cause);
    if (cause && options->enforce) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause) {
        g_prefix_error(&cause, "recording without a template: ");
        options->notice(cause->message, options->context);
    }
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_TASK_START, COMPONENT_HARNESS);
    gate_set_text(gate, FIELD_TEMPLATE, options->template);
    gate_set_text(gate, FIELD_PRINCIPAL, options->principal);
    gate_set_text(gate, FIELD_ACTOR, options->actor);
    struct event *start = gate_finish_event(gate, &arena);
    if (version >= 0)
        event_set_number(start, FIELD_TEMPLATE_VERSION, version);
    return record_one(gate, start, options->enforce, error) &&
           live_task_refresh(&gate->task, outbox_store(gate->outbox), error);
}

static bool check_same(const struct event *record, enum field_id id, const char *given,
                       GError **error)
{
    const char *started = record ? event_text(record, id) : NULL;
    return !given || !started || g_str_equal(given, started) ||
           fail(error, ERROR_USAGE, "the task was started with the %s \"%s\"", fields[id].name,
                started);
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
        return fail(error, ERROR_USAGE, "the task was started with no template to enforce");
    if (task->state.ceiling.template)
        return true;
    return registry_versions(task->registry, name, error) &&
           fail(error, ERROR_FAILED, "version %" PRId64 " of \"%s\" is not registered",
                event_number(start, FIELD_TEMPLATE_VERSION), name);
}

bool gate_begin(struct gate *gate, GError **error)
{
    g_autoptr(FileLock) lock = gate_lock(gate, error);
    if (!lock)
        return false;
    const bool enforce = gate->options.enforce;
    if (gate->task.state.start)
        return gate_check_start(gate, error) && (!enforce || check_enforceable(&gate->task, error));
    if (enforce && !gate->options.template)
        return fail(error, ERROR_USAGE, "--enforce needs a --template");
    return start_task(gate, error);
}

bool gate_end(struct gate *gate, enum component component, enum outcome outcome, bool must_exist,
              GError **error)
{
    g_autoptr(FileLock) lock = gate_lock(gate, error);
    if (!lock)
        return false;
    if (must_exist && !gate->task.state.start)
        return fail(error, ERROR_USAGE, "no task \"%s\" has started; see aalog tasks",
                    gate->task_id);
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_TASK_END, component);
    gate_set_text(gate, FIELD_OUTCOME, field_choice_name(FIELD_OUTCOME, outcome));
    return record_one(gate, gate_finish_event(gate, &arena), true, error);
}
